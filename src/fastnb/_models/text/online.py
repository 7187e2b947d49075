"""Online learning: a text model learns, forgets and predicts a few documents without being rebuilt.

Under Laplace smoothing, a few documents are scored from the weights of their own terms alone. The formulas
and the order of the additions are those of the whole model, so the scores are the same to the last bit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.counts import Counts
from fastnb._base.immutable import cached
from fastnb._base.labels import Labels, check_weights, known_places
from fastnb._models.counts.formulas import FORMULAS
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.model import TextModel
from fastnb._models.text.overlay import (
    MAX_WEIGHT,
    DocumentUpdate,
    Overlay,
    as_small_batch,
    has_integer_counts,
)
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.statistics import TextStatistics
from fastnb._native.scoring.scorers import LinearScorer, Scorer
from fastnb._native.scoring.sparse_scorer import WideSparseScorer
from fastnb._native.text.reader import TextReader
from fastnb._scoring import scorers
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.forms import LinearForm, LinkSettings
from fastnb._scoring.priors import class_log_prior
from fastnb._text.rows import TextRows

# The unit of these costs is the time that one (term, class) pair adds to a rebuild.
REBUILD_COST, SUBSET_COST, CHARACTER_COST = 20_000, 3000, 2
# Before 2.3, NumPy sums a long array one buffer after another.
NUMPY_SUM_BUFFER = 8192 if np.lib.NumpyVersion(np.__version__) < "2.3.0" else 2**63


def update_without_rebuild(
    model: TextModel, texts: object, labels: Labels, sample_weight: ArrayLike | None, sign: int
) -> TextModel | None:
    """Return the model with a few documents learnt (`sign` 1) or forgotten (-1), without rebuilding it.

    Return None if the update needs `add_statistics` or `subtract_statistics`, which also name what is
    wrong with the documents.
    """
    few, start = as_small_batch(texts), model.overlay if isinstance(model, OverlaidModel) else None
    if few is None or len(few) != len(labels.codes) or not (start or _supports_overlay(model)):
        return None
    checked, places = check_weights(sample_weight, len(few)), known_places(model.classes, labels.classes)
    weights = [1.0] * len(few) if checked is None else checked.tolist()
    if places is None or not all(weight.is_integer() and 0 < weight <= MAX_WEIGHT for weight in weights):
        return None
    if sign > 0 and model.needs_temperature:
        return None
    if not (start or all(map(has_integer_counts, model.addends))):
        return None
    start = start if start and start.has_capacity() else Overlay.from_statistics(model.statistics)
    rows = zip(few, labels.codes.tolist(), weights, strict=True)
    changes = [DocumentUpdate(text, places[code], sign * weight) for text, code, weight in rows]
    overlay = start.with_changes(model.analysis, changes)
    if overlay is None:
        return None
    settings = model.analysis, model.pruning, model.estimation
    return OverlaidModel(*settings, (overlay.base,), model.dated_temperature, overlay=overlay)


def _supports_overlay(model: TextModel) -> bool:
    """Tell whether a model's settings allow small updates to be held in an overlay."""
    analysis = model.analysis
    return (
        len(model.addends) > 0
        and model.estimation.can_score_term_subset
        and not model.estimation.refine
        and model.pruning == Pruning()
        and analysis.weighting != "tfidf"
        # A merge reads the documents again, and a user's function might then fail or answer otherwise.
        and not (callable(analysis.tokenizer) or callable(analysis.stemmer))
    )


@dataclass(frozen=True, eq=False)
class OverlaidModel(TextModel):
    """A text model whose latest small updates are held in an `Overlay`, beside its statistics.

    Every other change, a pickle or a file makes a plain `TextModel` of it.
    """

    overlay: Overlay = field(kw_only=True)

    def sum_parts(self) -> TextModel:  # type: ignore[override]
        """Return a plain text model, with the overlay merged into its statistics."""
        return TextModel(self.analysis, self.pruning, self.estimation, (self.statistics,), self.temperature)

    def __reduce__(self) -> tuple[object, ...]:  # type: ignore[override]
        return self.sum_parts().__reduce__()

    def with_settings(self, options: Mapping[str, object]) -> TextModel:  # type: ignore[override]
        """Return a plain text model with these settings changed."""
        return self.sum_parts().with_settings(options)

    def add_statistics(self, statistics: TextStatistics, budget: int | None = None) -> TextModel:  # type: ignore[override]
        """Return a plain text model that has also learnt these statistics."""
        return self.sum_parts().add_statistics(statistics, budget)

    def subtract_statistics(self, statistics: TextStatistics) -> TextModel | None:  # type: ignore[override]
        """Return a plain text model that has forgotten these statistics."""
        return self.sum_parts().subtract_statistics(statistics)

    def merge_with(self, other: TextModel) -> TextModel:  # type: ignore[override]
        """Return a plain text model with the statistics of both models."""
        return self.sum_parts().merge_with(other)

    @cached
    def statistics(self) -> TextStatistics:
        """The base statistics, with the overlay's updates merged in."""
        return self.overlay.merged_statistics(self.analysis)

    @property
    def class_count(self) -> np.ndarray:
        return self.overlay.class_count

    @property
    def n_documents(self) -> int:
        return self.overlay.n_documents

    def predict(self, texts: object, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return the texts' classes, probabilities or scores, as `output` asks."""
        subset = self._subset_decider(texts)
        return subset[0].predict(subset[1], output, 1) if subset else super().predict(texts, output, n_jobs)

    def top(self, texts: object, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each text's `k` most probable classes."""
        subset = self._subset_decider(texts)
        return subset[0].top(subset[1], k, 1) if subset else super().top(texts, k, n_jobs)

    def _subset_decider(self, texts: object) -> tuple[Decider, TextRows] | None:
        """Return a decider that knows only these texts' terms, and their rows, or None to rebuild instead."""
        overlay, analysis = self.overlay, self.analysis
        if "_vocabulary" in vars(self) or overlay.n_terms == 0 or (few := as_small_batch(texts)) is None:
            return None
        # Rebuild once the subsets have cost as much as a rebuild, so the total is at most twice the optimum.
        cost = vars(self).get("_subsets_cost", 0) + SUBSET_COST + CHARACTER_COST * sum(map(len, few))
        vars(self)["_subsets_cost"] = cost
        (documents,), tokenizer = analysis.batches(few), analysis.new_tokenizer()
        if (
            cost > REBUILD_COST + overlay.n_pairs
            or (found := overlay.count_terms_of(tokenizer, documents)) is None
        ):
            return None
        terms, counts = found
        form = self._subset_form(counts)
        index = tokenizer.index(terms.text, terms.offsets, None)
        # The rows are scored on one thread, so their readers can share the tokenizer.
        rows = TextRows(documents, [], lambda: TextReader(tokenizer, index, analysis.weighting, None))
        return Decider(form, self.classes, self.class_count), rows

    def _subset_form(self, counts: Counts) -> LinearForm:
        """Return the whole model's weights and bias, for only the terms that `counts` holds."""
        overlay, estimation = self.overlay, self.estimation
        formulas, alpha = FORMULAS[estimation.model], estimation.scalar_alpha
        assert formulas.laplace_weights is not None
        total_alpha = _sum_of_copies(alpha, overlay.n_terms)
        weights = formulas.laplace_weights(counts, overlay.class_totals, alpha, total_alpha)
        log_prior = _log_prior(overlay.class_count, estimation)
        bias = log_prior if formulas.uses_prior else np.zeros(len(log_prior))
        is_sparse = scorers.is_sparse(len(bias) * overlay.n_terms, overlay.n_pairs)
        form = _SparseOrderForm if is_sparse else _DenseOrderForm
        return form(weights, bias, LinkSettings(log_prior, self.temperature))


class _DenseOrderForm(LinearForm):
    """Linear scores that are added in the order of a dense table, without filling one."""

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Return the kernel that scores rows with these weights."""
        return LinearScorer(self.weights, self.bias)


class _SparseOrderForm(LinearForm):
    """Linear scores that are added in the order of a sparse table."""

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Return the kernel that scores rows with these weights."""
        return WideSparseScorer(self.weights, self.bias)


def _log_prior(class_count: np.ndarray, estimation: Estimation) -> np.ndarray:
    """Return the log prior of each class, skipping the guard against a count of zero where there is none."""
    is_fitted = estimation.fit_prior and estimation.class_prior is None
    if is_fitted and np.count_nonzero(class_count) == len(class_count):
        return np.log(class_count) - np.log(class_count.sum())
    return class_log_prior(class_count, estimation.fit_prior, estimation.class_prior)


@lru_cache(maxsize=1024)
def _sum_of_copies(value: float, n: int) -> float:
    """Return `np.full(n, value).sum()` to the last bit, without making the array.

    NumPy sums pairwise: it cuts an array in two at a multiple of 8, and adds the sums of the halves.
    """
    if n <= 128:
        return float(np.full(n, value).sum())
    if n > NUMPY_SUM_BUFFER:
        total = 0.0
        for start in range(0, n, NUMPY_SUM_BUFFER):
            total += _sum_of_copies(value, min(n - start, NUMPY_SUM_BUFFER))
        return total
    half = n // 16 * 8
    return _sum_of_copies(value, half) + _sum_of_copies(value, n - half)
