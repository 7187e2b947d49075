"""Mail as mail programs store it: their separators, flags, charset names and own headers."""

import base64
import mailbox
from dataclasses import replace

import pytest

from fastnb.io import Corpus, read_corpus
from fastnb.io._reading import holds_mail
from tests.reading import pairs, write

ENVELOPE = b"From - Tue Feb 03 08:15:00 2026\n"


def message(body, headers=b""):
    return headers + b"Subject: note\n\n" + body + b"\n"


def emlx(content, flags=1):
    plist = b"<plist><dict><key>flags</key>\n<integer>%d</integer></dict></plist>" % flags
    return b"%-10d\n" % len(content) + content + plist


def texts(path, **settings):
    whole = read_corpus(path, label=None)
    sources, request = whole.sources, whole.request
    return [text for batch in Corpus(sources, replace(request, **settings), False) for text in batch.texts]


def last_words(documents):
    return [text.split()[-1] for text in documents]


def test_class_folders_of_mail_need_no_format(tmp_path):
    two = (ENVELOPE + message(b"two") + b"\n") * 2
    files = {
        "ham/1.eml": message(b"b25l", b"Content-Transfer-Encoding: base64\n"),
        "ham/2.txt": b"From here on\nStatus: plain",
        "ham/Inbox": two,
        "ham/Inbox.msf": b"index",
        "ham/Trash": b"",
        "new/old.mbox": two,
        "spam/Junk.mbox/mbox": two,
        "spam/Junk.mbox/table_of_contents": b"\xff",
        "spam/box/cur/1:2,S": message(b"caf\xe9"),
        "spam/box/dovecot.index": b"\xff",
        "spam/box/new/2": message(b"fresh"),
    }
    for name, content in files.items():
        write(tmp_path / name, content)
    documents, labels = zip(*pairs(tmp_path), strict=True)
    assert last_words(documents) == ["one", "plain", *["two"] * 6, "caf\ufffd", "fresh"]
    assert labels == ("ham",) * 4 + ("new",) * 2 + ("spam",) * 4
    assert "Status" in documents[1]
    whole = read_corpus(tmp_path)
    (source,), request = whole.sources, whole.request
    assert holds_mail(source, request) and not holds_mail(source, replace(request, format="folder"))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("separator", [b"From ", b"From -", b"From MAILER-DAEMON", b"From - Tue Feb 03 2026"])
def test_a_separator_needs_no_time(tmp_path, separator, newline):
    content = b"".join(separator + b"\n" + message(word) + b"\n" for word in (b"a", b"b", b"c"))
    path = write(tmp_path / "a.mbox", content.replace(b"\n", newline))
    reference = mailbox.mbox(path)
    assert last_words(texts(path)) == last_words(each.get_payload() for each in reference) == ["a", "b", "c"]
    reference.close()


@pytest.mark.parametrize("lines", [b"From all of us\nPS: thanks", b"From Wikipedia\nhttps://example.org"])
def test_a_sentence_is_no_separator(tmp_path, lines):
    assert len(texts(write(tmp_path / "a.mbox", ENVELOPE + message(lines)))) == 1


def test_deleted_mail_is_predicted_but_not_learnt(tmp_path):
    marks = [b"X-Mozilla-Status: 000b\n", b"X-Mozilla-Status2: 10200000\n", b"X-Status: AD\n"]
    messages = [message(b"gone", mark) for mark in marks]
    messages += [message(b"kept", b"X-Mozilla-Status: 8007\nX-Status: Delivered\n")]
    messages += [message(marks[0] + b"kept")]
    write(tmp_path / "ham/Inbox", b"".join(ENVELOPE + each + b"\n" for each in messages))
    write(tmp_path / "ham/box/cur/1.host:2,ST", message(b"gone"))
    write(tmp_path / "ham/box/new/2.HOST", message(b"kept"))
    write(tmp_path / "ham/3.emlx", emlx(message(b"gone"), flags=3))
    assert last_words(text for text, _ in pairs(tmp_path)) == ["kept"] * 3
    assert last_words(texts(tmp_path, is_training=True)) == ["kept"] * 3
    assert len(texts(tmp_path)) == 8


@pytest.mark.parametrize(
    "charset, codec, word",
    [
        ("ISO-8859-8-I", "iso8859-8", "שלום"),
        ("gb2312", "gbk", "電話"),
        ("windows-874", "cp874", "สวัสดี"),
        ("x-sjis", "cp932", "会議①"),
        ("iso-8859-1", "cp1252", "cœur"),
        ("iso-8859-1*fr", "latin-1", "été"),
        ("us-ascii", "utf-8", "été"),
        ("utf-16", "utf-16", "été"),
        ("utf-7", "utf-7", "été"),
        ("iso-2022-kr", "iso2022-kr", "안녕"),
    ],
)
def test_charset_names(tmp_path, charset, codec, word):
    encoded = base64.b64encode(word.encode(codec)).decode()
    content = (
        f"Subject: =?{charset}?B?{encoded}?=\nContent-Type: text/plain; charset={charset}\n"
        f"Content-Transfer-Encoding: base64\n\n{encoded}\n"
    )
    (text,) = texts(write(tmp_path / "a.eml", content.encode()))
    assert text.startswith(f"Subject: {word}\n") and text.endswith(f"\n{word}")


@pytest.mark.parametrize("value", [b"base64 ", b"BASE64 (of text)", b"\n base64", b'"base64";'])
def test_a_transfer_encoding_may_have_space_and_comments(tmp_path, value):
    path = write(tmp_path / "a.eml", message(b"aGVsbG8=", b"Content-Transfer-Encoding: %b\n" % value))
    assert last_words(texts(path)) == ["hello"]


def test_verdicts_and_folders_are_left_out(tmp_path):
    names = "X-Spam-Status x-spam X-Rspamd-Score X-Gmail-Labels X-Mozilla-Keys Status X-Status X-Bogosity"
    added = "".join(f"{name}: junk,\n folded\n" for name in names.split())
    path = write(tmp_path / "a.eml", f"{added}X-Mailer: pine\nSubject: ***SPAM*** hi\n\nStatus: ok".encode())
    assert texts(path) == ["X-Mailer: pine\nSubject: hi\n\nStatus: ok"]


def test_released_models_get_the_text_that_they_learnt(tmp_path):
    head = "X-Spam-Flag: YES\nSubject: [SPAM] hi\nContent-Type: text/plain; charset=latin1\n"
    path = write(tmp_path / "a.eml", head.encode() + b"\nc\x9cur")
    assert texts(path, mail_headers="unfiltered") == [head + "\nc\x9cur"]
    path.write_bytes(content := message(b"aGk=", b"Content-Transfer-Encoding: base64\n"))
    assert texts(tmp_path, mail_headers="unfiltered") == [content.decode()]


def test_an_emlx_file_is_one_message(tmp_path):
    content = message(b"first\nsecond")
    assert texts(write(tmp_path / "1.emlx", emlx(content))) == [content.decode()]
    with pytest.raises(ValueError, match=r"not an \.emlx file"):
        texts(write(tmp_path / "2.emlx", content))
