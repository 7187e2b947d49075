import inspect
import itertools
import random
import sys
import threading

import numpy as np
import pytest

from fastnb import TextClassifier
from fastnb._base import task_stream, threads
from fastnb._base.task_stream import run_task_stream
from fastnb._models.text import counting
from fastnb._text import documents


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_each_task_runs_once_and_only_the_caller_fetches(n_threads):
    sizes, done, fetchers = [0, 1, 40, 3, 0, 17, 2], [], set()

    def batches():
        for number, size in enumerate(sizes):
            fetchers.add(threading.current_thread())
            yield [(number, task) for task in range(size)]

    run_task_stream(lambda _, task: done.append(task), batches(), n_threads)
    assert sorted(done) == [(number, task) for number, size in enumerate(sizes) for task in range(size)]
    assert fetchers == {threading.current_thread()}


def test_a_worker_runs_while_the_caller_fetches():
    has_run = threading.Event()

    def batches():
        yield [0]
        assert has_run.wait(10)

    run_task_stream(lambda *_: has_run.set(), batches(), 2)


@pytest.mark.parametrize("failing_thread", [0, 1])
def test_a_failed_task_ends_an_endless_stream(failing_thread):
    def work(thread, _):
        if thread == failing_thread:
            raise KeyError(thread)
        threading.Event().wait(0.001)

    before = set(threading.enumerate())
    with pytest.raises(KeyError):
        run_task_stream(work, iter(lambda: range(20), None), 2)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_fetch_stops_the_workers(error):
    def batches():
        yield range(9)
        raise error

    before = set(threading.enumerate())
    with pytest.raises(error):
        run_task_stream(lambda *_: None, batches(), 3)
    assert set(threading.enumerate()) <= before


def test_an_interrupt_while_workers_start_does_not_hang(monkeypatch):
    def interrupt_second(_, number, __):
        if number == 1:
            threading.Event().wait(0.02)
            raise KeyboardInterrupt

    monkeypatch.setattr(threads._Worker, "move_off_callers_core", interrupt_second)
    with pytest.raises(KeyboardInterrupt):
        run_task_stream(lambda *_: None, [range(9)], 3)


def test_the_caller_does_all_if_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    done = []
    run_task_stream(lambda _, task: done.append(task), [range(9), range(9, 20)], 3)
    assert sorted(done) == list(range(20))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", [{}, {"ngram_range": (1, 2)}, {"analyzer": "char"}])
def test_streamed_counts_equal_those_of_one_thread(monkeypatch, options, weighted):
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(20 + row)}" for _ in range(12)) for row in range(400)]
    labels = [rng.randrange(2 + row // 100) for row in range(400)]  # some classes arrive late
    weights = [rng.randrange(3) for _ in texts] if weighted else None

    def fit(texts, n_jobs):
        return TextClassifier(refine=False, n_jobs=n_jobs, **options).fit(texts, labels, weights)

    expected, streams = fit(texts, 1), []
    monkeypatch.setattr(counting, "THREAD_EFFORT", 1)
    monkeypatch.setattr(counting, "CHUNK_BYTES", 200)
    monkeypatch.setattr(documents, "BATCH_DOCUMENTS", 40)
    monkeypatch.setattr(counting, "run_task_stream", lambda *given: streams.append(run_task_stream(*given)))
    streamed = fit(iter(texts), 3)
    assert len(streams) == 1
    np.testing.assert_array_equal(streamed.predict_log_proba(texts), expected.predict_log_proba(texts))


@pytest.mark.parametrize("n_calls_before", range(20))
def test_an_interrupt_at_the_start_of_any_call_does_not_hang(n_calls_before):
    calls, outcomes, has_worker_run = itertools.count(), [], threading.Event()

    def interrupt(frame, event, _):
        is_from_stream = event == "call" and frame.f_back.f_code.co_filename == task_stream.__file__
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if is_from_stream and not is_generator and next(calls) == n_calls_before:
            raise KeyboardInterrupt

    def batches():
        yield [0]
        assert has_worker_run.wait(10)
        sys.setprofile(interrupt)
        yield from itertools.repeat(range(5))

    def run_interrupted():
        try:
            run_task_stream(lambda *_: has_worker_run.set(), batches(), 2)
        except KeyboardInterrupt:
            outcomes.append("interrupted")

    caller = threading.Thread(target=run_interrupted, daemon=True)  # its workers are daemons too
    caller.start()
    caller.join(10)
    assert outcomes == ["interrupted"]
