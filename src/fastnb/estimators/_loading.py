"""Opens a model file as an estimator."""

import os
from typing import Any

from fastnb._store.model_file import read_model
from fastnb.estimators import import_public_name


def load(path: str | os.PathLike[str]) -> Any:
    """The classifier that `save` or `fastnb train` wrote. The file is checked, and never run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    classifier
        Fitted, and of the class that saved it. A `TextClassifierCV` comes back as its `TextClassifier`.
    """
    saved = read_model(path)
    kind = import_public_name(saved.estimator)
    for name in saved.arguments.keys() - kind._get_param_names():
        raise ValueError(f"{os.fspath(path)} uses the argument {name!r:.60}, which needs a newer fastnb.")
    return kind._from_saved_model(saved)
