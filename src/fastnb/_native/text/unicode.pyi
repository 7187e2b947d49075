import numpy as np

class CharacterTables:
    @staticmethod
    def of_this_python(lowercase: bool) -> CharacterTables: ...
    @staticmethod
    def from_arrays(
        properties: np.ndarray,
        mapping: np.ndarray,
        decomposition: np.ndarray,
        sequences: np.ndarray,
        combining_class: np.ndarray,
        pairs: np.ndarray,
        composites: np.ndarray,
    ) -> CharacterTables: ...
    def normalize(self, text: str) -> str: ...
