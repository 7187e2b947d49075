import numpy as np

def sort_rows(
    sizes: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray | None,
    indices: np.ndarray,
    data: np.ndarray,
) -> None: ...
def column_sizes(indices: np.ndarray, n_columns: int) -> np.ndarray: ...
def scale_rows(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, scales: np.ndarray | None, norm: str | None
) -> None: ...
