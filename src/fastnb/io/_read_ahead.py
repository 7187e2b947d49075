"""Runs generators in threads, a bounded distance ahead of their consumer."""

import atexit
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle, takewhile
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Task = TypeVar("Task")

PREFETCH_DEPTH = 2
JOIN_TIMEOUT_SECONDS = 0.5  # a thread that waits on a silent pipe cannot be woken
_END_OF_TASK = object()


def chain_ahead(read: Callable[[Task], Iterable[T]], tasks: Sequence[Task], n_threads: int) -> Iterator[T]:
    """Yield the items of `read(task)` for each task in order, while threads read ahead.

    An error is raised in its place among the items.
    """

    def read_all(own: Sequence[Task]) -> Generator[Any, None, None]:
        """Yield each task's items, followed by a marker of its end."""
        for task in own:
            yield from read(task)
            yield _END_OF_TASK

    with ExitStack() as stack:
        shares = [tasks[thread::n_threads] for thread in range(min(n_threads, len(tasks)))]
        lanes = [stack.enter_context(_prefetch(read_all(own), PREFETCH_DEPTH)) for own in shares]
        for _, lane in zip(tasks, cycle(lanes)):
            yield from takewhile(lambda item: item is not _END_OF_TASK, lane)


def map_ahead(work: Callable[[Task], T], tasks: Iterable[Task], n_threads: int) -> Iterator[T]:
    """Yield `work(task)` for each task in order, computed on several threads.

    A result does not wait for the next task to arrive.
    """
    with (
        ThreadPoolExecutor(n_threads, "fastnb-parser") as pool,
        _prefetch((pool.submit(work, task) for task in tasks), max(n_threads - 1, 1)) as futures,
    ):
        for future in futures:
            yield future.result()


@contextmanager
def _prefetch(items: Generator[T, None, None], depth: int) -> Iterator[Iterator[T]]:
    """Run a generator in a thread, at most `depth` items ahead of the iterator that this yields."""
    # A bounded Queue takes its lock in Python code, where Ctrl-C could leave it held. These do so in C.
    queue: SimpleQueue[T | BaseException] = SimpleQueue()
    free_places: SimpleQueue[None] = SimpleQueue()
    stopping = threading.Event()
    for _ in range(depth):
        free_places.put(None)

    def produce() -> None:
        """Put the generator's items in the queue, followed by the exception that ended it."""
        ending: BaseException = StopIteration()
        try:
            with closing(items):
                for item in items:
                    free_places.get()
                    if not stopping.is_set():
                        queue.put(item)
                    if stopping.is_set():
                        return
        except BaseException as error:
            ending = error
        queue.put(ending)

    def consume() -> Iterator[T]:
        """Yield the items from the queue, and raise any error that the producer met."""
        while not isinstance(item := queue.get(), BaseException):
            free_places.put(None)
            yield item
        if not isinstance(item, StopIteration):
            raise item

    def stop() -> None:
        """Tell the producer thread to stop, wake it, drop what it has read, and wait briefly for it."""
        stopping.set()
        free_places.put(None)
        with suppress(Empty):
            while True:
                queue.get_nowait()
        thread.join(JOIN_TIMEOUT_SECONDS)

    thread = threading.Thread(target=produce, name="fastnb-reader", daemon=True)
    thread.start()
    atexit.register(stop)  # the interpreter must not shut down around a thread inside pyarrow
    try:
        yield consume()
    finally:
        atexit.unregister(stop)
        stop()
