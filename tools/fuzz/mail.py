"""Messages and mboxes. However damaged, a message gives one document."""

from dataclasses import replace
from email.message import EmailMessage

from fastnb.io import Corpus, read_corpus
from tools.fuzz.damage import damaged_bytes
from tools.fuzz.readers import contents

ENVELOPE = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
CHARSETS = [b"utf-7", b"utf-16", b"idna", b"punycode", b"hex", b"unicode_escape", b"undefined", b"x\0", b""]
CHARSETS += [b"x-sjis", b"iso-8859-8-i", b"x-user-defined", b"iso-2022-kr", b"utf-8*de", b"(\xff)", b"\xe9"]
ENVELOPES = [ENVELOPE, b"From \n", b"From \r\n", b"From -\n", b"From - Mon Jan 05 2026\n"]
DELETED = [b"X-Mozilla-Status: 0009\n", b"X-Mozilla-Status2: 00200000\n", b"X-Status: AD\n"]
VERDICTS = [b"", b"X-Spam-Flag: verdict\n", b"X-Gmail-Labels: verdict\n", b"Status: verdict\n"]
PARAMETERS = [b"charset*=%s''%%ff", b"charset*0=%s; charset*=a", b"boundary*=%s''%%ff", b"charset=%s"]


def some_message(rng):
    message = EmailMessage()
    message["Subject"] = rng.choice(["plain", "café 今天"])
    encoding = rng.choice(["base64", "quoted-printable", "8bit"])
    message.set_content("naïve words", charset=rng.choice(["utf-8", "latin-1"]), cte=encoding)
    if rng.random() < 0.5:
        message.add_attachment(rng.choice([some_message(rng), "notes"]))
        message.set_boundary(f"part{rng.getrandbits(40)}")
    return message


def check_class_folder(rng, folder, messages):
    """Check that mail needs no format, and that deleted messages and verdicts are left out."""
    (folder / "sorted/ham").mkdir(parents=True, exist_ok=True)
    marks = [rng.choice(DELETED + VERDICTS) for _ in messages]
    mbox = b"".join(
        rng.choice(ENVELOPES) + mark + message.replace(b"base64\n", b"base64 (comment) \n") + b"\n"
        for mark, message in zip(marks, messages, strict=True)
    )
    (folder / "sorted/ham/Inbox").write_bytes(mbox)
    texts, _ = contents(read_corpus(folder / "sorted"))
    assert len(texts) == sum(mark not in DELETED for mark in marks)
    assert all("naïve words" in text and "verdict" not in text for text in texts)


def check_emlx(rng, folder, message):
    path = folder / "mail.emlx"
    path.write_bytes(b"%d\n%b<key>flags</key><integer>1</integer>" % (len(message), message))
    (text,), _ = contents(read_corpus(path, label=None))
    assert "naïve words" in text and "flags" not in text
    path.write_bytes(damaged_bytes(rng, path.read_bytes()))
    assert len(contents(read_corpus(path, label=None, skip_bad_rows=True))[0]) <= 1


def run(rng, folder):
    messages = [some_message(rng).as_bytes() for _ in range(rng.randint(1, 3))]
    check_class_folder(rng, folder, messages)
    check_emlx(rng, folder, messages[0])
    mbox = folder / "mail.mbox"
    mbox.write_bytes(b"".join(ENVELOPE + message + b"\n" for message in messages))
    texts, _ = contents(read_corpus(mbox, label=None))
    assert len(texts) == len(messages) and all("naïve words" in text for text in texts)
    mbox.write_bytes(ENVELOPE + damaged_bytes(rng, mbox.read_bytes()))
    contents(read_corpus(mbox, label=None, skip_bad_rows=True))

    charset = rng.choice(CHARSETS)
    content = messages[0].replace(b"=?utf-8", b"=?" + charset)
    if rng.random() < 0.5:
        content = content.replace(b"; ", b"; " + rng.choice(PARAMETERS) % charset + b"; ")
    path = folder / "mail.eml"
    path.write_bytes(b"To: bo\n" + damaged_bytes(rng, content))
    whole = read_corpus(path, label=None)
    sources, request = whole.sources, whole.request
    request = replace(request, mail_headers=rng.choice(["filtered", "unfiltered"]))
    corpus = Corpus(sources, request, skip_bad_rows=True)
    texts, _ = contents(corpus)
    assert len(texts) == 1 or "limit" in corpus.problems[0]
    return bool(texts)
