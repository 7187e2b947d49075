"""Converts scikit-learn's `alpha` and `force_alpha` arguments to a smoother."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import check_parameters, checked_smoother

SMALLEST_UNFORCED_ALPHA = 1e-10


class AlphaArguments:
    """A mixin for the classifiers that take `alpha`, `force_alpha` and `smoothing`."""

    alpha: ArrayLike
    force_alpha: bool = True
    smoothing: Smoother | str | None = None

    def _build_smoother(self, n_words: int | None) -> Smoother:
        """Return the checked smoother: `smoothing` if it is given, or else Laplace with `alpha`."""
        smoothing = Laplace(self._effective_alpha(n_words)) if self.smoothing is None else self.smoothing
        return checked_smoother(smoothing, n_words)

    def _check_alpha(self) -> ArrayLike:
        """Check `alpha` and return the value to use. scikit-learn's tests call this method by name."""
        return self._effective_alpha(vars(self).get("n_features_in_"))

    def _effective_alpha(self, n_words: int | None) -> ArrayLike:
        """Check `alpha`, and return it raised to a small minimum unless `force_alpha` is set."""
        check_parameters(Laplace(self.alpha), n_words)
        if self.force_alpha or np.min(self.alpha) >= SMALLEST_UNFORCED_ALPHA:
            return self.alpha
        warnings.warn(
            f"alpha too small will result in numeric errors, setting alpha = {SMALLEST_UNFORCED_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=2,
        )
        return np.maximum(self.alpha, SMALLEST_UNFORCED_ALPHA)
