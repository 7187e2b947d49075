"""The `fastnb` command."""

import gc
import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Run the `fastnb` command on this process's arguments, and exit with its status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would only slow the start
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when `head` has had enough
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # removes half-written files
    try:
        from fastnb.cli._app import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except SystemExit as stop:
        status = int(stop.code or 0)
    # A normal exit would wait for a thread that is still reading an open pipe.
    os._exit(status)
