"""Runs batches of tasks on threads that keep working while the caller fetches the next batch."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from fastnb._base.threads import run_tasks
from fastnb._native.interrupts import this_thread

Task = TypeVar("Task")

RESERVE_TASKS = 3  # for each worker, to keep it busy while the caller fetches a batch
POLL_SECONDS = 0.1


def run_task_stream(
    work: Callable[[int, Task], object], batches: Iterable[Sequence[Task]], n_threads: int
) -> None:
    """Call `work(thread number, task)` for each task of each batch, with no wait between batches.

    The caller is thread 0, and it alone iterates `batches`. As in `run_tasks`, each thread has its own
    stretch of a batch, and any error stops all threads before it is raised. A task cannot be None.
    """
    queues: _TaskQueues[Task] = _TaskQueues(n_threads)

    def run_thread(thread: int, _: int) -> None:
        """Run tasks until there are no more. Thread 0 also refills the queues."""
        try:
            if thread == 0:
                for tasks in () if queues.is_closed else batches:
                    queues.extend(tasks)
                    while (task := queues.take(0, RESERVE_TASKS * (n_threads - 1))) is not None:
                        work(0, task)
                    if queues.is_closed:
                        return
                queues.close()
            while (task := queues.wait_for_task(thread)) is not None:
                work(thread, task)
        except BaseException:
            queues.close(drop_tasks=True)
            raise

    run_tasks(run_thread, range(n_threads), n_threads)


class _TaskQueues(Generic[Task]):
    """A queue of tasks for each thread. A thread whose own is empty takes from the end of the longest."""

    def __init__(self, n_threads: int) -> None:
        self._queues: list[deque[Task]] = [deque() for _ in range(n_threads)]
        # Enter the lock itself. A Condition enters and leaves in Python, where Ctrl-C could leave it held.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self.is_closed = False

    def extend(self, tasks: Sequence[Task]) -> None:
        """Give each thread an equal stretch of the tasks, unless the queues are closed."""
        with self._lock:
            for index, task in enumerate(() if self.is_closed else tasks):
                self._queues[index * len(self._queues) // len(tasks)].append(task)
            self._changed.notify_all()

    def take(self, thread: int, n_reserved: int = 0) -> Task | None:
        """Remove and return a task for this thread, or None if no more than `n_reserved` are left."""
        with self._lock:
            if sum(map(len, self._queues)) <= n_reserved:
                return None
            own = self._queues[thread]
            return own.popleft() if own else max(self._queues, key=len).pop()

    def wait_for_task(self, thread: int) -> Task | None:
        """Remove and return a task for this thread, or None once the queues are closed and empty."""
        with self._lock:
            while not self._changed.wait_for(lambda: self.is_closed or any(self._queues), POLL_SECONDS):
                if getattr(this_thread, "errors", None):  # Ctrl-C came before the caller's first task
                    return None
            return self.take(thread)

    def close(self, drop_tasks: bool = False) -> None:
        """Announce that no more tasks will come."""
        with self._lock:
            self.is_closed = True
            for queue in self._queues if drop_tasks else ():
                queue.clear()
            self._changed.notify_all()
