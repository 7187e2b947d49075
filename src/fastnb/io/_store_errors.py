"""Turns the failures of remote stores, whose packages each have their own classes, into one-line OSErrors."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from fastnb.io._urls import scrub_error_message, without_secrets

RETRY_SECONDS = (0.5, 1.0, 3.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# Classes of Python, aiohttp, botocore and ftplib, by name because most of these need not be installed.
_TRANSIENT_CLASSES = {
    "ConnectionError",
    "TimeoutError",
    "ClientConnectionError",
    "ClientPayloadError",
    "HTTPClientError",
    "error_temp",
}
T = TypeVar("T")


@contextmanager
def translate_store_errors(url: str) -> Iterator[None]:
    """Re-raise any failure of a remote store within the block as a one-line error with no secrets.

    A transient failure becomes a ConnectionError.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        plain = _as_plain_error(error, url)
        try:
            raise plain from None
        finally:
            plain.__context__ = None  # error trackers show even a suppressed one, which quotes the URL


class StoreProxy:
    """A proxy for a remote store or one of its files, whose methods raise one-line errors with no secrets."""

    def __init__(self, target: object, url: str) -> None:
        self._target, self._url = target, url

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        return translate_store_errors(self._url)(value) if callable(value) else value


def call_with_retries(work: Callable[[], T]) -> T:
    """Call `work` and return its result, with a few delayed retries if it raises ConnectionError."""
    for seconds in RETRY_SECONDS:
        try:
            return work()
        except ConnectionError:
            time.sleep(seconds)
    return work()


def _as_plain_error(error: BaseException, url: str) -> Exception:
    """Convert a store's exception to a built-in one that names the URL without its secrets."""
    name = without_secrets(url)
    if isinstance(error, OSError) and error.filename == name:
        return error
    # fsspec reports every HTTP failure as a missing file. A fruitless search of a listing does mean one.
    if isinstance(error, FileNotFoundError) and not isinstance(error.__cause__, LookupError | StopIteration):
        error = error.__cause__ or error
    status = _http_status(error) or _http_status(error.__cause__)
    if isinstance(error, FileNotFoundError) or status == 404:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    cause = scrub_error_message(str(error), url).strip().partition("\n")[0] or type(error).__name__
    if isinstance(error, NotImplementedError) and not str(error):
        cause = "this kind of store cannot do that. It may be read-only"
    if isinstance(error, ImportError):
        return ImportError(f"{name}: {cause}")
    if status:
        from http.client import responses  # slow to load

        answer = f"the server answered {status} {responses.get(status, '')}".rstrip()
        cause = answer if hasattr(error, "status") or cause in answer else f"{answer}: {cause}"
    classes = {kind.__name__ for kind in type(error).__mro__}
    if status in _TRANSIENT_STATUSES or classes & _TRANSIENT_CLASSES:
        return ConnectionError(errno.EIO, cause, name)
    is_denied = status in (401, 403) or classes & {"PermissionError", "NoCredentialsError"}
    return OSError(errno.EACCES if is_denied else errno.EIO, cause, name)


def _http_status(error: BaseException | None) -> int | None:
    """Return the HTTP status in an exception of aiohttp or botocore, or None."""
    if isinstance(response := getattr(error, "response", None), dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status if isinstance(status := getattr(error, "status", None), int) else None
