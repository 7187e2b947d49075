"""Questions about what a model reads and can do, whose answers also narrow its type for mypy."""

from typing import TYPE_CHECKING, Never

from fastnb._models.protocol import Model

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from fastnb._models.mixed.model import MixedModel
    from fastnb._models.text.scoring import AnyTextModel
    from fastnb._models.text_models import FullTextModel


def reads_text(model: Model[Never]) -> "TypeIs[AnyTextModel]":
    """Return whether the model classifies documents."""
    return model.inputs == "text"


def reads_table(model: Model[Never]) -> "TypeIs[MixedModel]":
    """Return whether the model classifies the rows of a table with columns of mixed types."""
    return model.inputs == "a table"


def is_updatable_text(model: Model[Never]) -> "TypeIs[FullTextModel]":
    """Return whether the model classifies documents, and holds counts that more documents can be added to."""
    return model.inputs == "text" and model.is_updatable
