import random
from email import message_from_bytes

from fastnb.io._readers import mail_text

LINES = [
    b"",
    b"",
    b"From a@example.org",
    b"Subject: caf\xc3\xa9",
    b" folded",
    b"plain words \xe9",
    b"aGVsbG8=",
    b"soft=",
    b"--cut",
    b"--cut--",
    b"Content-Type: text/plain; charset=latin-1",
    b"Content-Type: MultiPart/mixed; boundary=cut",
    b"Content-Type: Message/rfc822",
    b"Content-Type: image/png",
    b"Content-Transfer-Encoding: base64",
    b"Content-Transfer-Encoding: quoted-printable",
]


def test_a_body_kept_from_the_parser_gives_the_same_text(monkeypatch):
    rng = random.Random(0)
    messages = [
        b"".join(rng.choice(LINES) + rng.choice([b"\n", b"\n", b"\r\n", b"\r"]) for _ in range(number % 12))
        + rng.choice([b"", b"no line end"])
        for number in range(2000)
    ]
    texts = [mail_text.message_text(message, "utf-8", "filtered") for message in messages]
    monkeypatch.setattr(
        mail_text,
        "_parse_message",
        lambda content: message_from_bytes(content, mail_text._LimitedMessage, policy=mail_text._POLICY),
    )
    assert texts == [mail_text.message_text(message, "utf-8", "filtered") for message in messages]
