"""Batches that are scored on threads come back in order, and an error or an early end stops the threads."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from fastnb._jobs.scoring_ahead import N_FIRST, N_LANES, score_ahead
from fastnb._native.interrupts import stop_if_interrupted


def corpus(is_repeatable=True, on_bad_records=None):
    return SimpleNamespace(is_repeatable=is_repeatable, skip_bad_rows=True, on_bad_records=on_bad_records)


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastnb-scorer")]


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize("n_tasks", [0, 1, 3, 40])
def test_results_keep_their_order(n_tasks, n_jobs):
    results = score_ahead(lambda task, _: -task, range(n_tasks), corpus(), n_jobs)
    assert list(results) == [(task, -task) for task in range(n_tasks)]


def test_two_batches_share_the_threads():
    both = threading.Barrier(2, timeout=30)

    def score(task, n_threads):
        if task >= N_FIRST:
            both.wait()
        return n_threads

    shares = [share for _, share in score_ahead(score, range(N_FIRST + 2), corpus(), 5)]
    assert sorted(shares) == [2, 3] + [5] * N_FIRST


@pytest.mark.parametrize(
    "source, most", [(corpus(), N_LANES), (corpus(is_repeatable=False), 0), (corpus(on_bad_records=print), 0)]
)
def test_reading_is_a_bounded_distance_ahead(source, most):
    read = []
    tasks = (read.append(task) or task for task in range(20))
    assert max(read[-1] - task for task, _ in score_ahead(lambda *_: None, tasks, source, 2)) == most


@pytest.mark.parametrize("is_in_reading", [False, True])
def test_an_error_comes_after_the_results_before_it(is_in_reading):
    def check(task, _=None):
        if task == 7:
            raise ValueError("seven")
        return task

    done, tasks = [], map(check, range(20)) if is_in_reading else range(20)
    with pytest.raises(ValueError, match="seven"):
        for task, _ in score_ahead(check, tasks, corpus(), 2):
            done.append(task)
    assert done == list(range(7))


def test_ending_early_interrupts_the_kernels():
    started = threading.Event()

    def score(task, _):
        while task > N_FIRST:
            started.set()
            stop_if_interrupted()

    with closing(score_ahead(score, range(20), corpus(), 2)) as results:
        assert [next(results)[0] for _ in range(N_FIRST + 1)] == list(range(N_FIRST + 1))
        assert started.wait(30)
