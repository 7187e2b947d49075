"""The built-in smoothers, and the names by which Python and the command line ask for them."""

import inspect
import re
from contextlib import suppress

from fastnb.smoothing._additive import Laplace, MEstimate
from fastnb.smoothing._base import Smoother
from fastnb.smoothing._discounting import AbsoluteDiscounting, KneserNey, PitmanYor
from fastnb.smoothing._good_turing import ChurchGale, GoodTuring, Katz
from fastnb.smoothing._interpolated import JelinekMercer, WittenBell

BUILT_IN: tuple[type[Smoother], ...] = (
    Laplace,
    MEstimate,
    JelinekMercer,
    WittenBell,
    AbsoluteDiscounting,
    KneserNey,
    GoodTuring,
    Katz,
    ChurchGale,
    PitmanYor,
)
SMOOTHERS = {re.sub("(?<=.)(?=[A-Z])", "-", kind.__name__).lower(): kind for kind in BUILT_IN}
LITERALS = {"none": None, "true": True, "false": False}


def parse_smoothing(text: str) -> Smoother:
    """Build a smoother from text of the form NAME[:VALUE][,KEY=VALUE]..., such as "m-estimate:5"."""
    name, *arguments = re.split("[:,]", text)
    kind = SMOOTHERS.get(name.strip().lower().replace("_", "-"))
    if kind is None:
        raise ValueError(f"`smoothing` must be one of {', '.join(SMOOTHERS)}, not {name!r}.")
    values = [_parse_literal(argument) for argument in arguments if "=" not in argument]
    pairs = [argument.split("=", 1) for argument in arguments if "=" in argument]
    keywords = {key.strip().replace("-", "_"): _parse_literal(value) for key, value in pairs}
    signature = inspect.signature(kind)
    try:
        signature.bind(*values, **keywords)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no values"
        raise ValueError(f"`smoothing` {text}: {error}. {name} takes {takes}.") from None
    return kind(*values, **keywords)


def _parse_literal(text: str) -> float | bool | str | None:
    """Parse a smoother's argument as a number, a boolean or None, or else keep it as text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return LITERALS.get(text.strip().lower(), text.strip())
