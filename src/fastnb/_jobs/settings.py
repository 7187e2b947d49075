"""Converts between `TextClassifier`'s arguments and their spelling on the command line."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fastnb._base.immutable import argument_names
from fastnb._models.nbsvm.model import SCORE_ARGUMENTS
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.pruning import Pruning
from fastnb._text.analysis import Analysis
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._names import SMOOTHERS, parse_smoothing

ParsedFlags = Mapping[str, Any]  # a command's flags by parameter name, each of the type that it declares
SETTING_NAMES = {*argument_names(Analysis, Pruning, Estimation), *SCORE_ARGUMENTS}


def parse_model_settings(flags: ParsedFlags) -> dict[str, Any]:
    """Return the model settings among the flags that were given, parsed into Python values."""
    return {
        name: PARSERS[name](value) if name in PARSERS and isinstance(value, str) else value
        for name, value in flags.items()
        if name in SETTING_NAMES and value is not None
    }


def multi_label_settings(given: Mapping[str, object]) -> dict[str, object]:
    """Convert the given model settings to `MultiLabelTextClassifier`'s arguments."""
    settings = dict(given)
    settings.pop("calibrate", None)  # a multi-label model is always calibrated
    if (smoother := settings.pop("smoothing", None)) is not None:
        if type(smoother) is not Laplace or settings.get("refine", True):
            raise ValueError("With --multi-label, --smoothing must be laplace:ALPHA, and needs --no-refine.")
        settings["alpha"] = smoother.alpha
    return settings


def format_flags(settings: Mapping[str, object]) -> Iterator[str]:
    """Yield the command-line arguments that would give these model settings."""
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
            continue
        if isinstance(value, Smoother):
            kind = next(name for name, kind in SMOOTHERS.items() if kind is type(value))
            value = f"{kind}:{','.join(map(str, value.get_params().values()))}"
        yield from (f"--{flag}", ",".join(map(str, value)) if isinstance(value, tuple) else str(value))


def _parse_ngram_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[-,: ]+(\d+)", text.strip())
    if match is None:
        raise ValueError(f"--ngram-range must be two whole numbers such as 1,2, not {text!r}.")
    return int(match[1]), int(match[2])


def _parse_class_prior(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"--class-prior must be numbers such as 0.2,0.8, not {text!r}.") from None


def _read_stop_words(text: str) -> str | list[str]:
    """Return "english" as it is, or read the stop words from the file that the text names."""
    try:
        return text if text == "english" else Path(text).read_text(encoding="utf-8-sig").split()
    except (OSError, UnicodeError) as error:
        raise ValueError(f"--stop-words must be english or a UTF-8 file, not {text!r}: {error}") from None


PARSERS: dict[str, Callable[[str], object]] = {
    "smoothing": parse_smoothing,
    "ngram_range": _parse_ngram_range,
    "class_prior": _parse_class_prior,
    "stop_words": _read_stop_words,
}
