"""Tells URLs from local paths, and takes the secrets out of them."""

import errno
import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

_URL = re.compile(r"(?:[a-z][a-z0-9+]+::)*[a-z][a-z0-9+]+://")
_URL_AS_PATH = re.compile(r"[a-z][a-z0-9+]+:/(?!/)")
_LOCAL_URL = re.compile(r"^(?:\w+::)*(?:file|local)://")
# A password may hold an unescaped / or @. Digits and then a slash are a port.
_PASSWORD = re.compile(r"(://[^/:\s]*):(?!\d*/)([^@]*(?:@[^/@]*)*)@")
_WEB_SECRETS = re.compile(r"(?<=://)[^/?#]*@|[?#].*", re.DOTALL)  # a user name may be a token too
_QUERY = re.compile(r"\?[\w.%-]+=\S*")  # outside the web, any other ? is a wildcard


def is_remote(path: str) -> bool:
    """Tell whether a path is a URL, such as s3://bucket/key."""
    return _URL.match(path) is not None


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def local_path(path: str) -> str:
    """Return the path with ~ expanded and file:// removed, or a remote URL as it is."""
    if _URL_AS_PATH.match(path) and not os.path.exists(path.partition("/")[0]):
        url = without_secrets(path.replace(":/", "://", 1))
        raise FileNotFoundError(errno.ENOENT, "A URL needs two slashes, and pathlib drops one", url)
    return os.path.expanduser(_LOCAL_URL.sub("", path))


def require_local(path: str | os.PathLike[str]) -> str:
    """Return the path of a model file, or refuse a URL without showing its secrets."""
    if is_remote(name := local_path(os.fsdecode(path))):
        raise FileNotFoundError(errno.ENOENT, "A model file must be local, not a URL", without_secrets(name))
    return os.fsdecode(path)


def split_chain(url: str) -> tuple[str, str]:
    """Split a chained URL, such as zip://a.csv::s3://bucket/b.zip, before its first `::`."""
    end = url.find("::", url.index("://"))
    return (url, "") if end < 0 else (url[:end], url[end:])


def without_password(url: str) -> str:
    return _PASSWORD.sub(r"\1@", url)


def without_secrets(path: str) -> str:
    """Return a URL without its password and query, or a local path as it is."""
    if not is_remote(path):
        return path
    links = [without_password(link) for link in re.split(r"::(?=[a-z][a-z0-9+]+:[:/])", path)]
    return "::".join((_WEB_SECRETS if is_web(link) else _QUERY).sub("", link) for link in links)


def hide_secrets(message: str, arguments: Iterable[str]) -> str:
    """Take the secrets of the URLs among `arguments` out of a message, even where it cuts one short."""
    for found in filter(None, map(_URL.search, arguments)):
        url = found.string[found.start() :]
        if (public := without_secrets(url)) == url:
            continue
        for spelling in dict.fromkeys((url, repr(url)[1:-1], re.sub("/+", "/", url))):  # the last is a Path's
            start = spelling[: _common_prefix_length(url, public) + 1]  # up to its first secret character
            place = 0
            while (place := message.find(start, place)) >= 0:
                end = place + _common_prefix_length(message[place:], spelling)
                message, place = message[:place] + public + message[end:], place + len(public)
    return message


def _common_prefix_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (of characters)


def scrub_error_message(message: str, url: str) -> str:
    """Return a library's error message without the passwords and queries of `url` or any other URL.

    The message may quote the URL, a piece of it, or the target of a redirect.
    """
    message = re.sub(r"\w+://\S+", lambda found: without_secrets(found[0]), message.replace(url, "the URL"))
    for _, password in _PASSWORD.findall(url):
        for spelling in {password, unquote(password)} - {""}:
            message = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "***", message)
    return _QUERY.sub("", message)
