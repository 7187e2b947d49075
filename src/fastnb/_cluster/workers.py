"""Runs one task for each shard on a cluster's workers, each of which loads the model once."""

import errno
import io
import os
import shutil
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import IO, TYPE_CHECKING, TypeVar

from fastnb._base.temporary import temporary_folder
from fastnb._cluster.shards import Shard
from fastnb._cluster.versions import Versions
from fastnb._store.model_file import AnyTextModel, read_text_model
from fastnb.io._outputs import Folder, folder_at

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
Work = Callable[[AnyTextModel, int, Shard], T]  # of the model, the number of threads and a shard


def run_on_workers(
    client: "Client",
    needed: Versions,
    model_path: str,
    copy: tuple[Folder, str] | None,
    tasks: Sequence[tuple[Work[T], Shard]],
    n_jobs: int,
    done: Callable[[int, T], None],
) -> None:
    """Run each shard's task on the cluster, and call `done` with its index and result as it ends.

    `copy` is a folder and a name under which the workers can share the model. Without it, the model's bytes
    travel in the task graph.
    """
    from dask import delayed
    from distributed import as_completed

    # Scattered data would die with its worker, and the original file may change.
    with open(model_path, "rb") as original:
        if copy is None:
            model = delayed(original.read(), name=f"model-{os.urandom(16).hex()}")
        else:
            with copy[0].open_for_writing(copy[1]) as file:
                shutil.copyfileobj(original, file)
            model = _ModelCopy(copy[0].location, copy[1])
    graph = [shard.task(needed, _run_with_model, work, n_jobs, shared=[model]) for work, shard in tasks]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = client.compute(graph)
    numbers = {future.key: number for number, future in enumerate(futures)}
    try:
        for future in as_completed(futures, loop=client.loop):
            done(numbers[future.key], future.result())
            future.release()  # or the death of its worker would run it again
    finally:
        for future in futures:
            future.release()


class _ModelCopy:
    """The location of a shared model file, wrapped so that Dask neither takes it apart nor logs it."""

    def __init__(self, location: str, name: str) -> None:
        self.place = location, name


def _run_with_model(work: Work[T], n_jobs: int, model: bytes | _ModelCopy, shard: Shard) -> T:
    """Load the model on this worker, and run `work` on the shard with it."""
    return work(_load_cached_model(model if isinstance(model, bytes) else model.place), n_jobs, shard)


@lru_cache(maxsize=1)
def _load_cached_model(source: bytes | tuple[str, str]) -> AnyTextModel:
    """Return the model in these bytes or at this folder and name, loading it once for each worker.

    A copy's name is a digest of its contents, so a cached model is never out of date.
    """
    if isinstance(source, bytes):
        return _read_model_from_stream(io.BytesIO(source))
    folder, name = folder_at(source[0]), source[1]
    if folder.size(name) is None:
        message = "A worker cannot see this folder. All of them must share it"
        raise FileNotFoundError(errno.ENOENT, message, folder.name)
    with folder.open_for_reading(name) as file:
        return _read_model_from_stream(file)


def _read_model_from_stream(file: IO[bytes]) -> AnyTextModel:
    """Read a text model from an open file, by way of a temporary local copy."""
    with temporary_folder() as scratch:
        with open(path := os.path.join(scratch, "model.fnb"), "wb") as local:
            shutil.copyfileobj(file, local)
        return read_text_model(path)[0]
