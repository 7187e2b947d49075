"""Trains a model of text or of a table, for Python, the command line and clusters alike."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from importlib import import_module

from fastnb._learning.training import Plan, Source, Stage, Trained, Training
from fastnb._scoring.precision_threshold import check_precision

# For each class of model, its stages in order, as module.NAME in this package. A module is imported only
# when such a model is trained: tables, for one, need pyarrow.
STAGES = {
    "TextModel": (
        "teacher.described.ADD_DESCRIPTIONS",
        "tuning.TUNE",
        "counting.COUNT_TERMS",
        "unlabelled.UNLABELLED",
        "teacher.described.SET_DESCRIPTIONS_ASIDE",
        "calibration.CALIBRATE",
        "refining.REFINE",
        "reporting.SAMPLE_FOR_SCORE",
        "reporting.SAMPLE_FOR_THRESHOLD",
    ),
    "NbsvmModel": (
        "teacher.described.ADD_DESCRIPTIONS",
        "nbsvm.fitting.FIT_MODEL",
        "nbsvm.updating.UPDATE_MODEL",
        "nbsvm.unlabelled.UNLABELLED",
        "teacher.described.SET_DESCRIPTIONS_ASIDE",
    ),
    "NbsvmMultiLabelModel": ("multi_label.nbsvm.FIT_MODEL", "multi_label.nbsvm.UPDATE_MODEL"),
    "MultiLabelModel": (
        "multi_label.tuning.TUNE",
        "counting.COUNT_TERMS",
        "multi_label.tuning.FIT_SVM",
        "multi_label.updating.RECALIBRATE",
    ),
    "MixedModel": (
        "tables.SURVEY",
        "tables.COUNT_ROWS",
        "tables.CALIBRATE_TEXT",
        "tables.WEIGHT_COLUMNS",
        "reporting.SAMPLE_FOR_TABLE_SCORE",
        "reporting.SAMPLE_FOR_THRESHOLD",
    ),
}
LAST_STAGE = "reporting.FILL_CARD"  # of every model
# For each class of model that can forget, the module that has its `forget_source`.
FORGETTING = {
    "TextModel": "counting",
    "NbsvmModel": "nbsvm.updating",
    "MultiLabelModel": "multi_label.forgetting",
    "NbsvmMultiLabelModel": "multi_label.forgetting",
    "MixedModel": "tables.forgetting",
}


def train(start: Trained, source: Source, plan: Plan) -> Training[Trained, Source, object]:
    """Add the source's data to `start`, which may be untrained. The new model is the result's `model`."""
    if plan.precision is not None:
        check_precision(plan.precision)
    elif plan.precision_classes:
        raise ValueError("The classes of a threshold were named without its `precision`.")
    kind: type = type(start)
    stages = [stage for stage in _load_stages(kind) if stage.is_wanted(start, plan)]
    limits = max((stage.limits for stage in stages if stage.limits), default=None)
    with ExitStack() as cleanup:
        training: Training[Trained, Source, object] = Training(start, start, source, plan, cleanup, limits)
        for stage in stages:
            training.model = stage.apply(training)
    return training


def forget(model: Trained, source: Source, n_jobs: int | None) -> Trained | None:
    """Return the model without the source's documents, or None if no document is left."""
    module = import_module(f"{__package__}.{FORGETTING[type(model).__name__]}")
    forget_source: Callable[[Trained, Source, int | None], Trained | None] = module.forget_source
    return forget_source(model, source, n_jobs)


@cache
def _load_stages(kind: type) -> Sequence[Stage]:
    """Import the stages that are registered for this class of model, or for its nearest base class."""
    names = next(STAGES[base.__name__] for base in kind.__mro__ if base.__name__ in STAGES)
    paths = [name.rpartition(".") for name in (*names, LAST_STAGE)]
    return [getattr(import_module(f"{__package__}.{module}"), name) for module, _, name in paths]
