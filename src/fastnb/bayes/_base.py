"""What the priors share: checked parameters, equality by value and the shape of a sample."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from fastnb.bayes._checks import Kind, Values, checked_level, checked_numbers

Distribution: TypeAlias = Any  # frozen, from scipy.stats
Size: TypeAlias = int | tuple[int, ...] | None
Seed: TypeAlias = "int | np.random.Generator | None"  # quoted, because numpy.random is slow to import


def log_rising_factorial(start: Values, steps: Values) -> Values:
    """Return log Gamma(start + steps) - log Gamma(start), without the cancellation of a large start."""
    from scipy.special import betaln, gammaln

    some = np.where(steps > 0, steps, 1)
    return np.where(steps > 0, gammaln(some) - betaln(start, some), 0)


def sample_shape(size: Size, *parameters: Values) -> tuple[int, ...] | None:
    """Return the shape of `size` draws of the parameters' whole array, or None for a single float."""
    leading = () if size is None else tuple(np.atleast_1d(size))
    return (*leading, *np.broadcast_shapes(*map(np.shape, parameters))) or None


def as_float_if_scalar(value: Values) -> Values:
    """Return a value of no dimensions as a Python float, and an array as it is."""
    return value if np.ndim(value) else float(value)


@dataclass(frozen=True, eq=False)
class Prior:
    """An immutable value. Subclasses pass `eq=False` too, since the generated == fails on arrays."""

    def _parameters(self) -> tuple[Values, ...]:
        """Return the prior's parameters, in the order of its fields."""
        return tuple(getattr(self, field.name) for field in fields(self))

    def _check(self, **kinds: Kind) -> None:
        """Validate the named parameters, and replace them with read-only copies that broadcast together."""
        for name, kind in kinds.items():
            value = checked_numbers(name, getattr(self, name), kind)
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)
        shapes = {name: np.shape(getattr(self, name)) for name in kinds}
        try:
            np.broadcast_shapes(*shapes.values())
        except ValueError:
            raise ValueError(f"The parameters' shapes do not broadcast together: {shapes}.") from None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, self._parameters(), other._parameters()))

    def __hash__(self) -> int:
        return hash(tuple(tuple(np.ravel(value).tolist()) for value in self._parameters()))

    def __reduce__(self) -> tuple[type, tuple[Values, ...]]:
        return type(self), self._parameters()  # through the constructor, so that copies are read-only too


class ScalarPrior(Prior):
    """A prior on one number, or a table of such priors."""

    distribution: Callable[..., Distribution]

    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """Return the equal-tailed credible interval."""
        return self.distribution().interval(checked_level(level))
