"""Scores the batches of a corpus on threads, while the job reads later ones and writes earlier ones."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fastnb._base.threads import thread_count
from fastnb._native.interrupts import this_thread
from fastnb.io import Corpus

Task = TypeVar("Task")
Result = TypeVar("Result")

N_LANES = 2  # batches that are scored at once: one's threads fill the pauses of the other's
N_FIRST = 2  # batches that the caller scores, so that a model is prepared once and a small job has no pool


def score_ahead(
    score: Callable[[Task, int | None], Result], tasks: Iterable[Task], corpus: Corpus, n_jobs: int | None
) -> Generator[tuple[Task, Result], None, None]:
    """Yield each of the corpus's tasks with `score(task, its number of threads)`, in order.

    An error is raised in its place among the results. Close the generator to stop its threads.
    """
    n_threads, tasks = thread_count(n_jobs), iter(tasks)
    # A result must not wait for a pipe's next batch, nor be overtaken by a later batch's bad records.
    must_keep_step = not corpus.is_repeatable or (corpus.skip_bad_rows and corpus.on_bad_records)
    for task in islice(tasks, None if must_keep_step or n_threads == 1 else N_FIRST):
        yield task, score(task, n_jobs)
    yield from _score_in_lanes(score, tasks, n_threads)


def _score_in_lanes(
    score: Callable[[Task, int], Result], tasks: Iterator[Task], n_threads: int
) -> Iterator[tuple[Task, Result]]:
    """Yield each task with its result, and keep `N_LANES` later tasks running on shares of the threads."""
    running: deque[tuple[Task, Future[Result]]] = deque()
    errors: list[BaseException] = []
    shares = [(n_threads + lane) // N_LANES for lane in range(N_LANES)]
    unreadable: Exception | None = None

    def score_on_worker(task: Task) -> Result:
        """Score a task with a free share of the threads, in kernels that stop when the job does."""
        this_thread.errors, share = errors, shares.pop()
        try:
            return score(task, share)
        finally:
            shares.append(share)

    with ThreadPoolExecutor(N_LANES, "fastnb-scorer") as pool:
        try:
            while True:
                try:
                    for task in islice(tasks, 0 if unreadable else N_LANES + 1 - len(running)):
                        running.append((task, pool.submit(score_on_worker, task)))
                except Exception as error:
                    unreadable = error
                if not running:
                    break
                task, future = running.popleft()
                yield task, future.result()
        except BaseException as error:
            errors.append(error)
            pool.shutdown(cancel_futures=True)
            raise
    if unreadable:
        raise unreadable
