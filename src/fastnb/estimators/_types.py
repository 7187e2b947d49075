"""The types of the arguments that the estimators share."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix

SparseMatrix: TypeAlias = sparray | spmatrix
MatrixLike: TypeAlias = ArrayLike | SparseMatrix
# pandas, polars and Arrow frames count as `ArrayLike`.
TableLike: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
# A list, an iterator, or a NumPy, pandas, polars or Arrow column. None is an empty document.
Texts: TypeAlias = Iterable[str | None]
Samples: TypeAlias = MatrixLike | TableLike | Texts
RandomStateLike: TypeAlias = int | np.random.RandomState | np.random.Generator | None
