"""A text model that learns, forgets and predicts a few documents at a cost that follows them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastnb._base.immutable import cached
from fastnb._base.labels import Labels, check_weights, known_places
from fastnb._models.text.excerpt import excerpt_form, has_excerpts
from fastnb._models.text.model import TextModel
from fastnb._models.text.overlay import MAX_WEIGHT, Change, Overlay, few_texts, is_whole
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.decider import Decider, Output
from fastnb._text.rows import TextRows

# In units of what one (term, class) pair adds to the time of a rebuild.
REBUILD_COST, EXCERPT_COST, CHARACTER_COST = 20_000, 3000, 2


def overlaid(model: TextModel, texts: Any, labels: Labels, sample_weight: Any, sign: int) -> TextModel | None:
    """The model with a few documents learnt (`sign` 1) or forgotten (-1).

    None if that takes `plus` or `minus`, which also name what is wrong with the documents.
    """
    few, start = few_texts(texts), model.overlay if isinstance(model, OverlaidModel) else None
    if few is None or len(few) != len(labels.codes) or not (start or _takes_overlay(model)):
        return None
    checked, places = check_weights(sample_weight, len(few)), known_places(model.classes, labels.classes)
    weights = [1.0] * len(few) if checked is None else checked.tolist()
    if places is None or not all(weight.is_integer() and 0 < weight <= MAX_WEIGHT for weight in weights):
        return None
    if sign > 0 and model.needs_temperature:
        return None
    if not (start or all(map(is_whole, model.addends))):
        return None
    start = start if start and start.has_room() else Overlay.on(model.statistics)
    rows = zip(few, labels.codes.tolist(), weights, strict=True)
    changes = [Change(text, places[code], sign * weight) for text, code, weight in rows]
    overlay = start.changed(model.analysis, changes)
    if overlay is None:
        return None
    settings = model.analysis, model.pruning, model.estimation
    return OverlaidModel(*settings, (overlay.base,), model.dated_temperature, overlay=overlay)


def _takes_overlay(model: TextModel) -> bool:
    analysis = model.analysis
    return (
        len(model.addends) > 0
        and has_excerpts(model.estimation)
        and not model.estimation.refine
        and model.pruning == Pruning()
        and analysis.weighting != "tfidf"
        # Folding reads the documents again, and a user's function might then fail or answer otherwise.
        and not (callable(analysis.tokenizer) or callable(analysis.stemmer))
    )


@dataclass(frozen=True, eq=False)
class OverlaidModel(TextModel):
    """Its one addend is the overlay's base. Any other change, a pickle or a file makes a plain model."""

    overlay: Overlay = field(kw_only=True)

    def summed(self) -> Any:
        return TextModel(self.analysis, self.pruning, self.estimation, (self.statistics,), self.temperature)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.summed().__reduce__()

    def with_settings(self, options: Any) -> Any:
        return self.summed().with_settings(options)

    def plus(self, statistics: TextStatistics, budget: int | None = None) -> Any:
        return self.summed().plus(statistics, budget)

    def minus(self, statistics: TextStatistics) -> Any:
        return self.summed().minus(statistics)

    def merged(self, other: TextModel) -> Any:
        return self.summed().merged(other)

    @cached
    def statistics(self) -> TextStatistics:
        return self.overlay.folded(self.analysis)

    @property
    def class_count(self) -> np.ndarray:
        return self.overlay.class_count

    @property
    def n_documents(self) -> int:
        return self.overlay.n_documents

    def predict(self, texts: Any, output: Output, n_jobs: int | None) -> np.ndarray:
        excerpt = self._excerpt(texts)
        return (
            excerpt[0].predict(excerpt[1], output, 1) if excerpt else super().predict(texts, output, n_jobs)
        )

    def top(self, texts: Any, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        excerpt = self._excerpt(texts)
        return excerpt[0].top(excerpt[1], k, 1) if excerpt else super().top(texts, k, n_jobs)

    def _excerpt(self, texts: Any) -> tuple[Decider, TextRows] | None:
        """A decider for just these texts, and their rows. None if the whole model is the better buy."""
        overlay, analysis = self.overlay, self.analysis
        if "_vocabulary" in vars(self) or overlay.n_terms == 0 or (few := few_texts(texts)) is None:
            return None
        # Rebuild once excerpts have cost as much as that would: the total is at most twice the least.
        cost = vars(self).get("_excerpts_cost", 0) + EXCERPT_COST + CHARACTER_COST * sum(map(len, few))
        vars(self)["_excerpts_cost"] = cost
        (documents,) = analysis.batches(few)
        if cost > REBUILD_COST + overlay.n_pairs or (found := overlay.excerpt(analysis, documents)) is None:
            return None
        terms, counts = found
        form = excerpt_form(counts, overlay, self.estimation, self.temperature)
        rows = TextRows(documents, [], lambda: analysis.reader(analysis.index(terms)))
        return Decider(form, self.classes, self.class_count), rows
