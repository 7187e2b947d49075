import numpy as np

def line_bounds(block: bytes, line_end: int) -> np.ndarray: ...
def hash_keys(block: bytes, bounds: np.ndarray) -> np.ndarray: ...
def pick_values(
    block: bytes,
    bounds: np.ndarray,
    paths: list[tuple[bytes, ...]],
    label: int,
    n_required: int,
    max_depth: int,
    multi_label: bool = False,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] | None: ...
