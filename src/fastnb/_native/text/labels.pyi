from collections.abc import Iterable
from typing import TypeVar

import numpy as np

_Label = TypeVar("_Label")

def number_objects(labels: Iterable[_Label]) -> tuple[list[_Label], np.ndarray]: ...
def number_records(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
