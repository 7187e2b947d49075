"""Makes the writers of one output take turns."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fastnb.io._outputs.atomic import copy_group


@contextmanager
def hold_lock(lock_path: str, output: str) -> Iterator[None]:
    """Wait for the lock file of an output, and hold it until the block ends.

    The lock file gets the output's mode and group, so that whoever may write the output may take it.
    """
    from filelock import FileLock

    with FileLock(lock_path, mode=os.stat(output).st_mode & 0o666 | 0o600):
        copy_group(output, lock_path)
        yield
