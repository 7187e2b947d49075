"""The package that holds `text`, so that the vectorizers are at the path that scikit-learn has them at."""

from fastnb.feature_extraction import text

__all__ = ["text"]
