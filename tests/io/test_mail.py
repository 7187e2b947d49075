import gzip
import io
import sys

import pytest

from tests.reading import pairs, write

ENVELOPE = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
NOTE = b"Subject: hi\n\nsee you\n\nFrom here on, at 10:30\nlunch is free\n"
MIME = b"""Subject: =?koi8-r?b?0NLJ18XU?= there
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain; charset=latin-1
Content-Transfer-Encoding: quoted-printable

caf=E9
--b
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: base64

5LuK5aSp
--b
Content-Type: image/png

pixels
--b--
"""


def texts(sources, **options):
    return [text for text, _ in pairs(sources, label=None, **options)]


def test_each_part_is_decoded_in_its_own_charset(tmp_path):
    path = write(tmp_path / "a.eml", MIME)
    (text,) = texts(path)
    assert all(word in text for word in ("привет there", "café", "今天")) and "pixels" not in text
    assert texts(write(tmp_path / "b.eml", b"\xef\xbb\xbf" + MIME.replace(b"\n", b"\r\n"))) == [text]


@pytest.mark.parametrize(
    "head",
    [
        b"no header at all \xff",
        b"Subject: =?nonsense?b?A?= \xff",
        b"Content-Type: text/plain; charset=hex",
        b"Content-Type: text/plain; charset*0=a; charset*=b",
        b"Content-Type: multipart/mixed; boundary=missing",
        b"Content-Type: multipart/mixed; boundary*=undefined''b",
    ],
)
def test_a_malformed_message_is_one_document(tmp_path, head):
    (text,) = texts(write(tmp_path / "a.eml", head + b"\n\nwin cash\n"))
    assert "win cash" in text


@pytest.mark.parametrize("name, pack", [("a.mbox", bytes), ("a.mbox.gz", gzip.compress)])
def test_an_mbox_is_split_only_at_envelopes(tmp_path, name, pack):
    path = write(tmp_path / name, pack(ENVELOPE + NOTE + b"\n" + ENVELOPE + MIME))
    assert texts(path) == texts([write(tmp_path / "1.eml", NOTE), write(tmp_path / "2.eml", MIME)])


@pytest.mark.parametrize("format", ["mail", "document"])
@pytest.mark.parametrize("content", [NOTE, ENVELOPE + NOTE])
def test_standard_input_is_one_document(monkeypatch, format, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    (text,) = texts("-", format=format)
    assert text.endswith(NOTE.decode())


def test_a_class_may_hold_messages_mboxes_or_a_maildir(tmp_path):
    for name in ("ham/cur/1:2,S", "ham/new/2", "ham/tmp/3", "ham/dovecot.index", "spam/1.eml"):
        write(tmp_path / name, NOTE)
    write(tmp_path / "spam/Junk", (ENVELOPE + NOTE + b"\n") * 2)
    for sources in (tmp_path, [tmp_path / "ham", tmp_path / "spam"]):
        assert [label for _, label in pairs(sources, format="mail")] == ["ham"] * 2 + ["spam"] * 3
    assert len(texts(tmp_path / "ham", format="mail")) == 2
    with pytest.raises(ValueError, match="no folder for each class"):
        pairs(tmp_path / "ham", format="mail")
    with pytest.raises(ValueError, match="no label"):
        pairs(tmp_path / "spam/1.eml")


@pytest.mark.parametrize(
    "start, unit, times",
    [
        (b"", b"Content-Type: message/rfc822\n\n", 5000),
        (b"Content-Type: multipart/mixed; boundary=b\n\n", b"--b\n\nx\n", 5000),
        (b"Subject: big\n\n", b"x" * 999 + b"\n", 17_000),
        (b"", b"A: b\n", 100_001),
        (b"Subject: long\n\n", b"\r\r\n", 500_001),
    ],
    ids=["nesting", "parts", "size", "headers", "lines"],
)
def test_a_message_past_a_limit_is_a_bad_record(tmp_path, start, unit, times):
    path = write(tmp_path / "a.mbox", ENVELOPE + start + unit * times + ENVELOPE + NOTE)
    with pytest.raises(ValueError, match=r"record 1: .*limit of"):
        texts(path)
    assert texts(path, skip_bad_rows=True) == [NOTE.decode()]
