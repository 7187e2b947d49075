"""Merges two default models."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from fastnb._models.nbsvm.model import NbsvmModel

Merged = TypeVar("Merged", bound="NbsvmModel")


def merge_models(left: Merged, right: Merged) -> Merged:
    """Return a model with the sum of both models' counts, under the left one's settings."""
    raise NotImplementedError
