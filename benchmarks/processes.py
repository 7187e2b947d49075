"""Runs a command as a whole process, and measures its time and memory."""

import subprocess
import sys
from typing import NamedTuple

FASTNB = [sys.executable, "-m", "fastnb"]
# A child's peak memory starts from its parent's, so a small process stands between the job and this one.
WATCH = """
import resource, signal, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGALRM, lambda *_: (child.kill(), print("Timed out.", file=sys.stderr)))
signal.alarm(int(sys.argv[1]))
status = child.wait()
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(seconds, usage.ru_utime + usage.ru_stime, peak, status)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory
    status: int
    stderr: str


def run_process(command: list, stdin: bytes = b"", *, check: bool = True, timeout: int = 0) -> Run:
    """Run the command and discard its output. With `check`, a failure ends the benchmark.

    The process is killed after `timeout` seconds, unless that is 0.
    """
    watched = [sys.executable, "-c", WATCH, str(timeout), *command]
    done = subprocess.run(watched, input=stdin, capture_output=True)
    if done.returncode == 0:
        *costs, status = done.stdout.split()
        if int(status) == 0 or not check:
            return Run(*map(float, costs), int(status), done.stderr.decode())
    sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode()}")
