"""Runs the examples of a page of the manual in order, and compares the output that the page shows.

- A `console` block has `$` commands. The lines under one are its stdout and stderr, and `...` stands for any
  text. A command with no lines under it must only succeed.
- A `pycon` block is a doctest, and a `python` block is run. They share their variables.

`python -m tests.manual PAGE...` checks pages, and prints the real output of each example that differs.
"""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from fastnb.cli._app import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
EXPECTED_STATUS = re.compile(r"# exits with (\d+)$")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@contextmanager
def folder_with_examples():
    """Work in a new folder that has a copy of `examples/`, with this environment's commands on the path."""
    variables = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "COLUMNS": "100",
    }
    with TemporaryDirectory() as folder, chdir(folder), mock.patch.dict(os.environ, variables):
        shutil.copytree(ROOT / "examples", "examples")
        yield


def find_faults(page):
    """Run a page's examples in the present folder, and return a message for each one that is wrong."""
    text, namespace, faults = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, []
    for block in BLOCK.finditer(text):
        (language, source), line = block.groups(), text.count("\n", 0, block.start(2))
        if language == "python":
            exec(compile("\n" * line + source, str(page), "exec"), namespace)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(source, namespace, page.name, str(page), line)
            doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
                test, out=faults.append, clear_globs=False
            )
            namespace |= test.globs
        else:
            for command, shown in COMMAND.findall(source):
                status, output = run_command(command)
                expected_status = int(match[1]) if (match := EXPECTED_STATUS.search(command)) else 0
                is_as_shown = not shown.strip() or doctest.OutputChecker().check_output(shown, output, FLAGS)
                if status != expected_status or not is_as_shown:
                    faults.append(f"{page.name}: $ {command}\nexited with {status}, and printed:\n{output}")
    return faults


def run_command(command):
    """Return the exit status and the output.

    A plain fastnb command runs in this process, which is quicker.
    """
    words = shlex.shlex(command.replace("\\\n", ""), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    program, *arguments = words
    if program != "fastnb" or {"<", ">", "|", "&&", "||", ";"} & set(arguments):
        result = subprocess.run(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        return result.returncode, result.stdout
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(output), redirect_stderr(output):
        status = run(arguments)
    return status, output.buffer.getvalue().decode()


if __name__ == "__main__":
    all_faults = []
    for path in [Path(name).resolve() for name in sys.argv[1:]]:
        with folder_with_examples():
            all_faults += find_faults(path)
    sys.exit("\n".join(all_faults) or None)
