import numpy as np

ROW: np.dtype
UNQUOTED: int
QUOTED: int
BROKEN: int

def scan_rows(
    block: bytes, delimiter: int, quoting: str, ends_in_cr: bool, is_last: bool, start: int, limit: int
) -> np.ndarray: ...
def pick_cells(
    block: bytes,
    delimiter: int,
    quoting: str,
    ends_in_cr: bool,
    rows: np.ndarray,
    width: int,
    places: list[int],
) -> list[tuple[np.ndarray, np.ndarray]]: ...
