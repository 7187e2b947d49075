"""Workers are woken away from the caller's core, and nobody stays confined."""

import os
import threading

import pytest

from fastnb._base import threads

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")


def affinities_in_tasks(n_threads):
    barrier = threading.Barrier(n_threads, timeout=10)

    def read_affinity(thread, task):
        barrier.wait()
        return os.sched_getaffinity(0)

    return threads.run_tasks(read_affinity, range(n_threads), n_threads)


@pytest.mark.parametrize("n_threads", [2, 5])
def test_tasks_and_caller_keep_every_usable_core(n_threads):
    usable = os.sched_getaffinity(0)
    assert affinities_in_tasks(n_threads) == [usable] * n_threads
    assert os.sched_getaffinity(0) == usable


def test_workers_share_the_cores_that_the_caller_is_not_on(monkeypatch):
    calls = []
    monkeypatch.setattr(threads, "_core_finder", lambda: lambda: 3)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {1, 3, 4, 6, 7})
    monkeypatch.setattr(os, "sched_setaffinity", lambda thread, cores: calls.append((thread, cores)))
    affinities_in_tasks(3)
    assert [cores for thread, cores in calls if thread] == [[1, 6], [4, 7]]
    assert threading.get_native_id() not in dict(calls)


def test_tasks_run_where_setting_affinity_is_forbidden(monkeypatch):
    def refuse(thread, cores):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setaffinity", refuse)
    assert len(affinities_in_tasks(2)) == 2


def test_interrupt_before_a_worker_is_released_leaves_no_thread(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(threads, "_core_finder", lambda: interrupt)
    before, done = threading.active_count(), []
    with pytest.raises(KeyboardInterrupt):
        threads.run_tasks(lambda _, task: done.append(task), range(4), 2)
    assert (threading.active_count(), done) == (before, [])
