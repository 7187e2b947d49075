"""Models that the command line trains, and the files that it then predicts.

Recorded output depends on this data: only add to it.
"""

import contextlib
import io
from unittest import mock

from fastnb.cli import main

from .examples import CITY_LABELS, CITY_TEXTS


def run_fastnb(*arguments):
    """Run the `fastnb` command in this process, and return what it printed."""
    with (
        mock.patch("sys.argv", ["fastnb", *map(str, arguments)]),
        mock.patch.dict("os.environ"),
        mock.patch("signal.signal"),
        mock.patch("gc.set_threshold"),
        mock.patch("os._exit") as end_process,
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding="utf-8")) as output,
    ):
        main()
    assert end_process.call_args.args == (0,), arguments
    return output.buffer.getvalue().decode()


def _message(headers, body="see the attached notes"):
    return f"From ann@example.org Mon Jan  5 09:30:00 2026\nSubject: notes\n{headers}\n\n{body}\n\n"


# Each of these headers alone moves a prediction, if it is read.
SPAM_HEADERS = [
    "X-Spam-Status: Yes, flagged",
    "X-Spam-Flag: YES",
    "Status: unseen",
    "X-Gmail-Labels: Junk",
    "X-Mozilla-Keys: rubbish",
]
HAM_HEADERS = ["X-Spam-Status: No, clean", "Status: RO", "X-Gmail-Labels: Inbox,Starred"]
CUSTOMERS = "plan;region;joined;spent;fee;note;label\n" + 4 * (
    "Free;NA;2026-01-15;1.250,5;5;İstanbul office is slow;left\n"
    "Free;EU;2026-01-15;2,5;5;far too slow for us;left\n"
    "team;NA;2026-02-20;980,25;5;slow and costly;left\n"
    "free;APAC;2026-02-20;2.400,75;4,5;istanbul team is happy;stayed\n"
    "free;EU;2026-03-25;3.100,0;7,25;works well for us;stayed\n"
    "team;APAC;2026-03-25;NA;6;happy with it;stayed\n"
)
FILES = {
    "tickets.csv": "subject,body,queue\n"
    + "".join(f"help,{text},{label}\n" for text, label in zip(CITY_TEXTS, CITY_LABELS, strict=True)),
    "new-tickets.csv": "id,body,subject\n1,İstanbul,help\n2,istanbul,help\n3,red sky,tree\n",
    "tagged.csv": "body,tags\nred İstanbul,a|b\nblue istanbul,b\ngreen tree,c\nred tree,a|c\n",
    "untagged.csv": "id,body\n1,İstanbul\n2,istanbul\n3,\n4,red tree\n",
    "customers.csv": CUSTOMERS,
    "new-customers.csv": (
        "plan;region;joined;spent;fee;note\n"
        "Free;NA;2026-01-15;1.100,5;5;İstanbul\n"
        "free;EU;15.01.2026;2,5;5,5;istanbul\n"
        "FREE;APAC;2026-03-25;;5;slow\n"
        "Free;NA;25 March 2026;2.000,0;;\n"
    ),
    "no-commas.csv": "plan;region;joined;spent;fee;note\nteam;EU;2026-02-20;2.500;;for us\n",
    "prices.csv": "price,share,label\n" + 3 * '"2,027",12%,a\n"2,027",15%,a\n"3,500",15%,b\n$40,80%,b\n',
    "new-prices.csv": 'price,share\n"2,027",12%\n2027,12\n"3,500",81%\n$40,80%\n40,15%\n',
    "mail/ham/inbox.mbox": 2 * _message("\n".join(HAM_HEADERS), "lunch at noon"),
    "mail/spam/junk.mbox": 2 * _message("\n".join(SPAM_HEADERS), "win a prize"),
    "new.mbox": "".join(_message(header) for header in [*SPAM_HEADERS, *HAM_HEADERS, "To: bo@example.org"]),
}
NUMERIC = "--column spent:gaussian --column fee:gaussian"
# For each model: the arguments of `train`, and the files to predict.
COMMANDS = {
    "columns": ("tickets.csv --text subject --text body --label queue", ["new-tickets.csv"]),
    "multi-label": ("tagged.csv --text body --label tags --multi-label", ["untagged.csv"]),
    "semicolons": (
        f"customers.csv --table --column note:text {NUMERIC}",
        ["new-customers.csv", "no-commas.csv"],
    ),
    "semicolons-tuned": (f"customers.csv --table --tune {NUMERIC}", ["new-customers.csv", "no-commas.csv"]),
    "prices": ("prices.csv --table", ["new-prices.csv"]),
    "mail": ("mail --format mail --no-refine", ["new.mbox"]),
    "mail-refined": ("mail --format mail --refine", ["new.mbox"]),
}


def write_files(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
