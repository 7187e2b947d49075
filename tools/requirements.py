"""Prints what fastnb requires, with the extras that are named: python tools/requirements.py [EXTRA ...]

pip can then install those while the kernels compile. Asked for the project, it would do one after the other.
"""

import re
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]


def expand_extras(extras):
    """Yield the requirements of the extras, following those that name other extras of fastnb."""
    for extra in extras:
        for requirement in PROJECT["optional-dependencies"][extra]:
            own = re.fullmatch(r"fastnb\[(.*)\]", requirement)
            yield from expand_extras(own[1].split(",")) if own else [requirement]


print(*PROJECT["dependencies"], *expand_extras(sys.argv[1:]), sep="\n")
