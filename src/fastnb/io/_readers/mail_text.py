"""Turns a message into a document: its headers and its decoded text parts.

Each part is read in its own charset, or in the request's encoding if it names ASCII or no known one. Charset
names mean what they do in the WHATWG Encoding Standard, so gb2312 is GBK. A malformed message still gives one
document. Models in file formats 1 and 2 read mail as they learnt it: with every header, and with Python's
charset names.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from functools import lru_cache, partial
from typing import Any, cast

import webencodings

from fastnb.io._readers.documents import Unreadable

MAX_DEPTH = 20
MAX_PARTS = 1000
MAX_HEADERS = 100_000  # in all the parts together
MAX_LINES = 1_000_000
MAX_HEADER_LENGTH = 4096  # `email` takes quadratic time over a header

# What spam filters and mail programs add. They give the class away, and new mail does not have them yet.
_CLASS_REVEALING_HEADER = re.compile(
    r"""(x-)?status$ | x-.*(spam|junk|phish) | x-(
        mozilla- | gmail-labels | gm-(labels|thrid|msgid) | keywords | label$ | uidl?$ | imap | account-key
        | folder | evolution | kmail- | bogosity | crm114- | text-classification
        | yahoofilteredbulk | ms-exchange-organization-(scl|pcl) | barracuda-bayes
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SPAM_TAG_IN_SUBJECT = re.compile(r"\A(\*+ ?spam ?\*+|\[spam\]|\{spam\??\}) *", re.IGNORECASE)
END_OF_HEADERS = re.compile(rb"\n\r?\n")
_COMMENT = re.compile(r"\([^()]*\)")
_Decode = Callable[[bytes, str | None], str]  # from bytes and the name of their charset


class _LimitedMessage(Message):
    """This message counts its parts and headers during parsing, so that it stops early at a limit."""

    _depth = _n_parts = _n_headers = 0
    _content_type = _body = ""
    _root: "_LimitedMessage | None" = None

    def attach(self, payload: Any) -> None:
        """Add a MIME part, and raise if the parts are too many or too deeply nested."""
        root = self if self._root is None else self._root
        payload._root, payload._depth = root, self._depth + 1
        root._n_parts += 1
        if payload._depth > MAX_DEPTH:
            raise Unreadable(f"its MIME parts nest deeper than the limit of {MAX_DEPTH}")
        if root._n_parts > MAX_PARTS:
            raise Unreadable(f"it has more MIME parts than the limit of {MAX_PARTS:,}")
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        """Store a header, and raise if the message has too many."""
        root = self if self._root is None else self._root
        root._n_headers += 1
        if root._n_headers > MAX_HEADERS:
            raise Unreadable(f"it has more headers than the limit of {MAX_HEADERS:,}")
        Message.set_raw(self, name, value)

    def set_payload(self, payload: Any, charset: Any = None) -> None:
        """Set the body, and keep it as given for `extend_body`, since `get_payload` would decode it."""
        self._body = payload
        Message.set_payload(self, payload, charset)

    def extend_body(self, more: bytes) -> None:
        """Append bytes to the body of a message that has no parts."""
        self.set_payload(self._body + more.decode("ascii", "surrogateescape"))

    def get_content_type(self) -> str:
        """Return the content type, which is cached because the parser asks again for each child part."""
        self._content_type = self._content_type or super().get_content_type()
        return self._content_type

    def get_boundary(self, failobj: Any = None) -> Any:
        """Return the MIME boundary, or `failobj` if the header's parameters are malformed."""
        try:
            return super().get_boundary(failobj)
        except (ValueError, TypeError):  # malformed parameters; the body is then read as text
            return failobj


class _RawHeaders(Compat32):
    """This policy keeps headers as strings. The newer ones are much slower, and raise on malformed ones."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        """Return a header's value, cut to the limit on its length."""
        return value[:MAX_HEADER_LENGTH]


_POLICY = _RawHeaders()


def message_text(content: bytes, encoding: str, mail_headers: str) -> str:
    """Return a message's headers and text parts. `encoding` is for text that names no known charset.

    With `mail_headers="unfiltered"` it is exactly the text that models of 0.2.0 learnt: every header,
    and only the charset names and transfer encodings that Python knows.
    """
    if len(content) > MAX_LINES and _count_lines(content) > MAX_LINES:
        raise Unreadable(f"it has more lines than the limit of {MAX_LINES:,}")
    message = _parse_message(content.removeprefix(codecs.BOM_UTF8))
    pieces = _headers_and_bodies(message, encoding, is_filtered=mail_headers == "filtered")
    text = "\n".join(pieces).replace("\r\n", "\n")
    return text.encode(errors="replace").decode()  # UTF-7 can spell a lone surrogate


def _parse_message(content: bytes) -> Message:
    """Parse a message. A body that cannot have parts is kept from the parser, which is slow over lines."""
    blank_line = END_OF_HEADERS.search(content)
    head = content[: blank_line.end()] if blank_line else content
    if b"multipart/" in (lowered := head.lower()) or b"message/" in lowered:
        return message_from_bytes(content, _LimitedMessage, policy=_POLICY)
    message = message_from_bytes(head, _LimitedMessage, policy=_POLICY)
    cast(_LimitedMessage, message).extend_body(content[len(head) :])
    return message


def _count_lines(content: bytes) -> int:
    return content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")


def _headers_and_bodies(message: Message, encoding: str, is_filtered: bool) -> Iterator[str]:
    """Yield the decoded header lines and text body of each part of a message."""
    decode = partial(_decode_web_charset if is_filtered else _decode_python_charset, default=encoding)
    for part in message.walk():
        charset = None
        with suppress(ValueError, TypeError):
            charset = part.get_content_charset()
        for name, value in part.raw_items():
            if is_filtered and _reveals_class(name[:MAX_HEADER_LENGTH]):
                continue
            text = _header_text(value[:MAX_HEADER_LENGTH], charset, decode)
            if is_filtered and name.lower() == "subject":
                text = _SPAM_TAG_IN_SUBJECT.sub("", text)
            yield f"{name}: {text}"
        # A multipart whose boundary never comes has its body as one text.
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart"):
            if is_filtered and (transfer_encoding := part["Content-Transfer-Encoding"]):
                part.replace_header("Content-Transfer-Encoding", _bare_name(transfer_encoding))
            body = part.get_payload(decode=True)
            yield "\n" + decode(body if isinstance(body, bytes) else b"", charset)


@lru_cache(maxsize=1024)
def _reveals_class(header_name: str) -> bool:
    """Return whether a header is one that spam filters or mail programs add, which gives the class away."""
    return _CLASS_REVEALING_HEADER.match(header_name) is not None


def _header_text(value: str, charset: str | None, decode: _Decode) -> str:
    """Unfold a header's value, and decode its encoded words and raw bytes."""
    unfolded = " ".join(value.split())
    if unfolded.isascii() and "=?" not in unfolded:
        return unfolded
    raw = unfolded.encode("ascii", "surrogateescape")
    if b"=?" in raw:
        with suppress(HeaderParseError, ValueError):
            # Latin-1 carries any raw bytes through `decode_header` as they are.
            return "".join(
                decode(word.encode("latin-1") if isinstance(word, str) else word, own)
                for word, own in decode_header(raw.decode("latin-1"))
            )
    return raw.decode() if raw.isascii() else decode(raw, charset)


def _bare_name(value: str) -> str:
    """Return the name of a charset or transfer encoding, less comments, quotes and a `*language`."""
    return _COMMENT.sub("", value).partition("*")[0].strip(' \t\r\n";')


def _decode_web_charset(content: bytes, charset: str | None, default: str) -> str:
    """Decode by the WHATWG's charset names, which read `gb2312` as GBK and Latin-1 as Windows-1252."""
    name = _bare_name(charset or "")
    known = webencodings.lookup(name) if name.isascii() and "ascii" not in name else None
    if known and known.name != "replacement":
        return str(webencodings.decode(content, known)[0])
    # Mail has charsets that browsers refuse, such as UTF-7 and ISO-2022-KR.
    return _decode_python_charset(content, name, default)


def _decode_python_charset(content: bytes, charset: str | None, default: str) -> str:
    """Decode bytes with Python's codec for the charset, or with `default` if there is none."""
    with suppress(LookupError, ValueError):
        # ASCII is often claimed falsely. Punycode is no charset, and takes quadratic time.
        if charset and codecs.lookup(charset).name not in ("ascii", "punycode"):
            return content.decode(charset, "replace")
    return content.decode(default, "replace")
