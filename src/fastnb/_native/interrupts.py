"""Lets a kernel stop in the middle of a row that is too long to wait for."""

import threading


class _ThreadState(threading.local):
    errors: list[BaseException] | None = None  # those of all the threads that share this thread's job


this_thread = _ThreadState()


def stop_if_interrupted() -> None:
    """Raise the first error of any thread in this job, if there is one.

    In the main thread, running any Python code also delivers Ctrl-C.
    """
    if this_thread.errors:
        raise this_thread.errors[0]
