"""Reaches a cluster, and turns its failures into errors that name the cause."""

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from fastnb.io._urls import scrub_error_message, without_secrets

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def connect_to_cluster(client: "Client | str | None") -> Iterator["Client"]:
    """Yield a Dask client, given a client, a scheduler's address, or None for the current client.

    Within the block, dead workers and cancelled tasks raise errors that name the cause.
    """
    try:
        import distributed
    except ImportError:
        raise ImportError("A cluster needs the dask extra: pip install 'fastnb[dask]'") from None
    with ExitStack() as stack:
        if client is None:
            try:
                opened = distributed.get_client()
            except ValueError:
                raise ValueError("There is no Dask client. Pass one, or an address, as client.") from None
        elif isinstance(client, str):
            opened = stack.enter_context(_open_client(client))
        elif isinstance(client, distributed.Client):
            opened = client
        else:
            raise TypeError(f"client must be a Dask Client or an address, not a {type(client).__name__}.")
        if not opened.nthreads():
            warnings.warn("The cluster has no workers yet. Waiting for one.", stacklevel=1)
        try:
            yield opened
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                f"Workers kept dying on one task ({error.task}). If they ran out of memory, "
                "give each more, or train with `max_memory`."
            ) from None
        except CancelledError as error:
            raise ConnectionError(f"The job was cancelled, or the scheduler has gone: {error}") from None


def _open_client(address: str) -> "Client":
    """Connect to the scheduler at an address, or raise a ConnectionError that shows none of its secrets."""
    import distributed

    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = scrub_error_message(str(error), address)
    # This is raised outside the handler, or it would carry the error that quotes the address.
    raise ConnectionError(f"Cannot reach a Dask scheduler at {without_secrets(address)!r}: {cause}")
