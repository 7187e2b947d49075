import numpy as np

from fastnb._native.nbsvm.cells import CellTable
from fastnb._native.text.documents import Documents
from fastnb._native.text.tokenizer import Tokenizer

class ChunkReader:
    def __init__(self, tokenizer: Tokenizer, n_partitions: int) -> None: ...
    def read(
        self,
        batches: list[Documents],
        batch_numbers: np.ndarray,
        rows: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
    ) -> None: ...

class PartitionCounter:
    def __init__(self, number: int, n_expected_terms: int) -> None: ...
    def add(self, chunk: ChunkReader) -> None: ...
    def sizes(self) -> tuple[int, int, int]: ...
    def finish(
        self,
        text: np.ndarray,
        text_ends: np.ndarray,
        keys: np.ndarray,
        document_counts: np.ndarray,
        cell_ends: np.ndarray,
        cells: np.ndarray,
        first_byte: int,
        first_cell: int,
    ) -> None: ...

def spread_over_labels(
    table: CellTable, set_indptr: np.ndarray, set_labels: np.ndarray, n_labels: int
) -> tuple[np.ndarray, np.ndarray]: ...
def sum_cells_by_class(cells: np.ndarray, n_classes: int) -> np.ndarray: ...
