from fastnb._native.scoring.scorers import LinearScorer

class NarrowScorer(LinearScorer):
    def fill(self, start: int, stop: int) -> None: ...
