"""Migrates the pickles of release 0.1.0, which name modules in `fastnb._core`, to today's modules."""

import sys
from importlib import import_module

_MOVED = {
    "analysis": "_text.analysis",
    "categorical_model": "_models.categorical.model",
    "categorical_statistics": "_models.categorical.statistics",
    "count_model": "_models.counts.model",
    "count_statistics": "_models.counts.statistics",
    "estimation": "_models.text.estimation",
    "explanation": "_scoring.explanation",
    "gaussian_model": "_models.gaussian.model",
    "gaussian_statistics": "_models.gaussian.statistics",
    "mixed_columns": "_models.mixed.statistics",
    "mixed_model": "_models.mixed.model",
    "pruning": "_models.text.pruning",
    "temperature": "_scoring.temperature",
    "terms": "_text.terms",
    "text_model": "_models.text.model",
    "text_statistics": "_models.text.statistics",
}

# Asked for `fastnb._core.terms`, Python imports this module first, and then finds that name here.
sys.modules.update({f"{__name__}.{old}": import_module(f"fastnb.{new}") for old, new in _MOVED.items()})
