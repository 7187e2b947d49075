"""Runs tasks on Python threads over nogil kernels. It is the one place that starts them.

They are made anew for each call, since a long-lived pool or OpenMP would hang in a child after `fork`.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from fastnb._native.interrupts import this_thread

Task = TypeVar("Task")
Result = TypeVar("Result")
Other = TypeVar("Other")

CGROUP = Path("/sys/fs/cgroup")  # a container sees its own control group here


def check_n_jobs(n_jobs: int | None) -> None:
    """Raise ValueError unless `n_jobs` is None or an integer other than 0."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` asks for.

    None or -1 is every usable core, -2 is all but one, and so on.
    """
    check_n_jobs(n_jobs)
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min(cores, _cpu_quota() or cores)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return max(cores + 1 + int(n_jobs or -1), 1)


@cache
def _cpu_quota() -> int | None:
    """Return the container's CPU quota in cores, rounded up, or None if it has none.

    cgroup v2 is tried first, and then v1.
    """
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no quota is "max" in v2, and -1 in v1
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            return -(-quota // period) if quota > 0 else None
    return None


@cache
def _core_finder() -> Callable[[], int] | None:
    """Return a function that gives the calling thread's core, or None where threads cannot be placed."""
    if hasattr(os, "sched_setaffinity"):
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            return ctypes.PyDLL(None).sched_getcpu
    return None


class _Worker(threading.Thread):
    """A thread that waits to be released, so that it can be woken on another core than its caller's.

    Linux may start a thread on its parent's core, and leave both there for longer than a whole call takes.
    The worker is confined only until it wakes, and the caller's own affinity is never changed.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__()
        self._work, self._gate = work, threading.Lock()
        self._gate.acquire()
        self._usual_cores: set[int] | None = None

    def run(self) -> None:
        """Wait to be released, take back all the usable cores, and do the work."""
        self._gate.acquire()
        if self._usual_cores:
            with suppress(OSError):
                os.sched_setaffinity(0, self._usual_cores)
        self._work()

    def move_off_callers_core(self, number: int, n_workers: int) -> None:
        """Confine this waiting worker to its share of the usable cores that the caller is not on."""
        if (find_core := _core_finder()) and self.native_id:
            with suppress(OSError):  # a sandbox may forbid it
                self._usual_cores = os.sched_getaffinity(0)
                if share := sorted(self._usual_cores - {find_core()})[number::n_workers]:
                    os.sched_setaffinity(self.native_id, share)

    def release(self) -> None:
        """Let the worker begin its work. A second call does no harm."""
        with suppress(RuntimeError):
            self._gate.release()


def split_by_cost(costs: np.ndarray, chunk_cost: int) -> list[slice]:
    """Split items into slices of about equal total cost, none much above `chunk_cost`.

    The slices do not depend on the number of threads.
    """
    if len(costs) == 0:
        return []
    ends = np.cumsum(costs)
    n_chunks = min(max(-(-int(ends[-1]) // chunk_cost), 1), len(costs))
    cuts = np.searchsorted(ends, np.arange(1, n_chunks) * (int(ends[-1]) // n_chunks)) + 1
    bounds = sorted({0, *np.minimum(cuts, len(costs)).tolist(), len(costs)})
    return [slice(*pair) for pair in pairwise(bounds)]


def split_evenly(n_items: int, chunk_size: int) -> list[slice]:
    """Split `n_items` into slices of `chunk_size`, of which the last may be shorter."""
    return [slice(start, min(start + chunk_size, n_items)) for start in range(0, n_items, chunk_size)]


def run_tasks(work: Callable[[int, Task], Result], tasks: Sequence[Task], n_threads: int) -> list[Result]:
    """Call `work(thread number, task)` for each task, and return the results in order.

    Each thread starts on its own stretch of tasks and then takes from the end of the others'. The caller is
    thread 0, so Ctrl-C lands between its tasks. Any error stops all threads before it is raised.
    """
    n_threads = min(n_threads, len(tasks))
    if n_threads <= 1:
        return [work(0, task) for task in tasks]
    cuts = [len(tasks) * thread // n_threads for thread in range(n_threads + 1)]
    queues = [deque(range(*pair)) for pair in pairwise(cuts)]
    results = cast("list[Result]", [None] * len(tasks))
    errors: list[BaseException] = []

    def run_queued_tasks(thread: int) -> None:
        """Run this thread's own tasks, and then the other threads', until none is left or one fails."""
        try:
            for take in (queues[thread].popleft, *(queue.pop for queue in queues)):
                while not errors:
                    try:
                        index = take()
                    except IndexError:
                        break
                    results[index] = work(thread, tasks[index])
        except BaseException as error:
            errors.append(error)

    def run_worker(thread: int) -> None:
        """Run tasks on a worker thread, whose kernels stop when any thread fails."""
        this_thread.errors = errors
        run_queued_tasks(thread)

    workers = [_Worker(partial(run_worker, thread)) for thread in range(1, n_threads)]
    started = []
    try:
        for number, worker in enumerate(workers):
            try:
                worker.start()
            except RuntimeError:  # no room for another thread: the others take its tasks
                break
            started.append(worker)
            worker.move_off_callers_core(number, len(workers))
            worker.release()
        run_queued_tasks(0)
        for worker in started:  # Ctrl-C may land here too, and must then reach the workers
            worker.join()
    except BaseException as error:
        errors.append(error)
        for worker in workers:  # Ctrl-C may have come between a worker's start and its release
            worker.release()
    for worker in started:
        worker.join()
    if errors:
        raise errors[0]
    return results


def call_in_parallel(
    first: Callable[[], Result], second: Callable[[], Other], n_jobs: int | None
) -> tuple[Result, Other]:
    """Call two functions, on two threads if `n_jobs` allows, and return both results."""
    results = run_tasks(lambda _, step: step(), [first, second], thread_count(n_jobs))
    return cast(Result, results[0]), cast(Other, results[1])
