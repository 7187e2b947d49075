"""What the smoothers have in common: parameters that scikit-learn can search, and backgrounds."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.counts import Counts
from fastnb._native.matrix.by_class import divide_by_class
from fastnb.smoothing._counts import Estimate

BACKGROUNDS = ("uniform", "collection", "continuation")


class Smoother(ABC):
    """Turns counts into P(word | class).

    A subclass stores each argument of `__init__` under the same name, and implements `estimate`.
    In the smoothers' formulas n is a word's count in a class, N the class's total, V the number of words
    and b the word's probability in the background. A `background` is one of:

    - "uniform";
    - "collection": the word's share of all counts;
    - "continuation": in proportion to the number of classes that have the word;
    - where the columns are known, positive weights of shape (n_words,).

    `estimate` is called at the first prediction. Its result is refused if it has a wrong shape, a value that
    is negative or not finite, or a class that does not sum to 1 within 1e-6. With any smoother but `Laplace`
    and `MEstimate`, the complement model needs a dense table of at most 2^26 classes x words.

    Examples
    --------
    >>> from fastnb.smoothing import Counts, Estimate, Smoother
    >>> class AddOne(Smoother):
    ...     def estimate(self, counts):
    ...         totals = counts.class_totals + counts.n_words
    ...         seen = (counts.values + 1) / totals[counts.classes]
    ...         return Estimate(seen, 1 / totals, np.ones(counts.n_words))
    >>> AddOne().estimate(Counts.from_dense(np.array([[4.0, 1.0, 0.0]]))).seen.tolist()
    [0.625, 0.25]
    """

    @abstractmethod
    def estimate(self, counts: Counts) -> Estimate:
        """Return word probabilities that sum to 1 in each class.

        Parameters
        ----------
        counts : Counts
            The (word, class) pairs with a positive count.

        Returns
        -------
        Estimate
            A probability for each of those pairs, and two factors that give all the others.
        """

    def _check(self, n_words: int | None) -> None:  # noqa: B027
        """Refuse bad parameters before training starts. `n_words` is None for text."""

    def _check_counts(self, counts: Counts) -> None:  # noqa: B027
        """Refuse counts that `estimate` would refuse, at far less cost."""

    def _estimate_complement(self, counts: Counts) -> Estimate:
        """Estimate word probabilities from counts in which each class holds those of all the others."""
        return self.estimate(counts)

    def _pseudo_counts(self, counts: Counts) -> np.ndarray | None:
        """Return the count added to each word, if the smoother is a Dirichlet prior."""
        return None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments of `__init__` by name. `deep` is there for scikit-learn, and has no effect."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: object) -> Self:
        """Change arguments in place, and return the smoother. Their values are checked when it is used."""
        for name in params.keys() - self.get_params():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({arguments})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, getattr(other, name)) for name, value in self.get_params().items()
        )

    def __hash__(self) -> int:
        return hash(type(self))


def check_per_word(name: str, values: ArrayLike, n_words: int | None) -> np.ndarray:
    """Validate an array that has one non-negative number for each word, and return it."""
    if n_words is None:
        raise ValueError(f"{name} can be an array only where the columns are known; in text they are not.")
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be an array of numbers, not {values!r:.60}.") from None
    if array.shape != (n_words,):
        raise ValueError(
            f"When {name} is an array, it should contains `n_features`. "
            f"Got {array.size} elements instead of {n_words}."
        )
    if not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"All values in {name} must be greater than 0, or 0 itself, and finite.")
    return array


def check_background(background: str | ArrayLike, n_words: int | None) -> None:
    """Raise ValueError unless `background` names a distribution, or is a positive array over the words."""
    if np.ndim(background) > 0:
        if not np.all(check_per_word("background", background, n_words) > 0):
            raise ValueError("All values in background must be greater than 0.")
    elif background not in BACKGROUNDS:
        raise ValueError(f"background must be an array or one of {BACKGROUNDS}, not {background!r}.")


def background_of(background: str | ArrayLike, counts: Counts) -> np.ndarray:
    """Return the background distribution over the words, which has no zero."""
    check_background(background, counts.n_words)
    if not isinstance(background, str):
        mass = np.asarray(background, np.float64)
        mass = mass / mass.max()  # so that the sum cannot overflow
    elif background == "uniform" or len(counts.values) == 0:
        mass = np.ones(counts.n_words)
    else:
        mass = counts.word_totals if background == "collection" else np.diff(counts.indptr)
        # A column that no class has seen is given half the mass of the rarest one.
        mass = np.where(mass > 0, mass, mass[mass > 0].min() / 2)
    return mass / mass.sum()


def interpolate(counts: Counts, kept: np.ndarray, lent: np.ndarray, background: np.ndarray) -> Estimate:
    """Return the probabilities (kept + lent x background) / total, from each pair's and class's count.

    A class with nothing at all gets the background.
    """
    totals = (counts.class_totals if kept is counts.values else counts.sum_by_class(kept)) + lent
    if not np.all(np.isfinite(totals)):
        raise ValueError("The counts of a class add up to more than float64 can hold.")
    class_weight = np.divide(lent, totals, out=np.ones_like(totals), where=totals > 0)
    shares = lent[0] if lent.min() == lent.max() else lent.take(counts.classes)
    is_uniform = background.min() == background.max()
    seen = kept + shares * (background[0] if is_uniform else background.take(counts.words))
    divide_by_class(seen, np.ascontiguousarray(counts.classes, np.int32), totals)
    return Estimate(seen, class_weight, background)
