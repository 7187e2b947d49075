"""Runs a model's scorer over rows, in threads, and turns the scores into probabilities and labels."""

import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._base.immutable import cached, read_only_view
from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, thread_count
from fastnb._kernels import classify_rows, score_rows
from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.explanation import Explanation, explain, explain_presence
from fastnb._scoring.forms import Form, LinearForm, hyperplane
from fastnb._scoring.links import LINKS
from fastnb._scoring.links.base import Output as Output
from fastnb._scoring.links.base import score_blocks, top_columns
from fastnb._scoring.weights import log

if TYPE_CHECKING:  # it loads the tokenizer, which a model of matrices does not need
    from fastnb._native.scoring.fused_scorer import FusedScorer

CHUNK_VALUES = 1 << 18  # about how many feature values a thread takes at a time


class Rows(Protocol):
    """A batch of rows that native scorers can read, such as documents or the rows of a matrix."""

    n_rows: int

    def reader(self) -> RowReader:
        """Return a reader of the rows, for the use of one thread."""

    def chunks(self, chunk_cost: int) -> list[slice]:
        """Split the rows into ranges that hold about `chunk_cost` feature values each."""


class FusedScorerSource(Protocol):
    """Gives a scorer that finds the likeliest class of documents sooner, but takes longer to build."""

    def is_due(self, rows: Rows) -> bool:
        """Count these rows as scored, and return whether `scorer` should score them."""

    @property
    def scorer(self) -> "FusedScorer":
        """The scorer, which is built when it is first asked for."""


class DecisionThreshold(NamedTuple):
    """The rule for which labels a row gets: those whose probability is at least `probability`."""

    probability: float
    keeps_best: bool = False  # whether the likeliest label is given even below the threshold
    needs_features: bool = False  # whether a row with no known feature gets no label


class Decider:
    """The one way from scores to answers: a scorer, then a link function, then an optional threshold.

    Without a threshold, a row gets its likeliest class. Each scorer is built when it is first needed, and
    any number of threads may share a decider.
    """

    def __init__(
        self,
        form: Form,
        classes: np.ndarray,
        class_count: np.ndarray,
        threshold: DecisionThreshold | None = None,
        fused: FusedScorerSource | None = None,
    ) -> None:
        self.form, self.threshold, self._fused = form, threshold, fused
        log_prior, self._temperature, task = form.link
        self.link = LINKS[task](log_prior)
        self._is_multi_label = task == "multilabel"
        self._classes = classes
        self._untrained_classes: list[object] = []
        if not self._is_multi_label and np.count_nonzero(class_count) < len(class_count):
            self._untrained_classes = classes[(class_count == 0) & (form.bias > -np.inf)].tolist()
        self._likeliest = int(log_prior.argmax())
        self._scorers: dict[Output, Scorer] = {}

    def with_threshold(self, threshold: DecisionThreshold | None) -> Self:
        """Return a decider that has another threshold, and shares this one's scorers."""
        decider = copy.copy(self)
        decider.threshold = threshold
        return decider

    def scorer(self, output: Output, n_jobs: int | None) -> Scorer:
        """Return the cached scorer for this kind of output. That of probabilities applies the temperature."""
        scorer = self._scorers.get(output)
        if scorer is None:
            if output in ("best", "joint"):
                scorer = self.form.scorer(output == "best", n_jobs)
            else:
                scorer = self.scorer("joint", n_jobs)
                scorer = scorer if self._temperature is None else self._temperature.applied_to(scorer)
            self._scorers[output] = scorer
        return scorer

    def predict(self, rows: Rows, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return each row's predicted label for "best", and otherwise an array of rows x classes.

        The "best" of a multi-label model is a bool matrix of rows x classes.
        """
        if output == "best":
            if self._is_multi_label:
                return self.label_sets([rows], n_jobs).to_dense()
            return self._classes.take(self._best_classes(rows, n_jobs))
        scorer, out = self.scorer(output, n_jobs), np.empty((rows.n_rows, len(self._classes)))

        def score_chunk(reader: RowReader, chunk: slice) -> int:
            """Write a chunk's results into `out`, and return how many of its rows were impossible."""
            scores = out[chunk]
            score_rows(reader, scorer, chunk.start, scores)
            return 0 if output == "joint" else self.link.convert_scores(scores, output)

        self._run_and_warn(rows, n_jobs, score_chunk)
        return out

    def predict_from_scores(self, scores: np.ndarray, output: Output) -> np.ndarray:
        """Return what `predict` would for scores that were computed in NumPy, which it overwrites."""
        if self._temperature is not None and output not in ("best", "joint"):
            scores = self._temperature.scale_scores(scores)
        n_impossible = 0
        if output != "joint":
            n_impossible = self.link.convert_scores(scores, "log_proba" if output == "best" else output)
        _warn_of_guesses(n_impossible, self._untrained_classes)
        return self._classes.take(scores.argmax(axis=1)) if output == "best" else scores

    def top(self, rows: Rows, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each row's `k` likeliest classes, best first."""
        shape = rows.n_rows, min(check_whole("k", k, 1), len(self._classes))
        scorer, best, out = self.scorer("proba", n_jobs), np.empty(shape, np.int64), np.empty(shape)
        self._run_and_warn(
            rows, n_jobs, lambda reader, at: self.link.rank_rows(reader, scorer, at.start, best[at], out[at])
        )
        return best, out

    def top_from_scores(self, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return what `top` would for scores that were computed in NumPy, which it overwrites."""
        log_proba = self.predict_from_scores(scores, "log_proba")
        best = top_columns(log_proba, check_whole("k", k, 1))
        return best, np.exp(np.take_along_axis(log_proba, best, axis=1))

    def label_sets(self, batches: Iterable[Rows], n_jobs: int | None) -> Labels:
        """Return the set of labels that each row of the batches gets."""
        cells, n_rows, width = [], 0, len(self._classes)
        for rows in batches:
            cells.append(self._given_cells(rows, n_jobs) + n_rows * width)
            n_rows += rows.n_rows
        owners, codes = np.divmod(np.concatenate(cells), width)
        indptr = np.searchsorted(owners, np.arange(n_rows + 1))
        return Labels(self._classes, codes.astype(np.int32), indptr)

    def choose_labels(self, log_odds: np.ndarray) -> np.ndarray:
        """Return a bool matrix of the labels that the threshold gives, from log-odds of rows x labels."""
        assert self.threshold is not None
        is_given = above_threshold(log_odds, self.threshold.probability)
        is_given[np.arange(len(log_odds)), log_odds.argmax(axis=1)] |= self.threshold.keeps_best
        if self.threshold.needs_features:
            (empty,) = self.link.log_odds(self.form.bias[None])  # those of a row with no known feature
            rows = np.flatnonzero(log_odds[:, 0] == empty[0])
            is_given[rows[(log_odds[rows] == empty).all(axis=1)]] = False
        return is_given

    def explain(
        self, row: Rows, feature_names: Callable[[np.ndarray], Sequence[object]], label: object
    ) -> Explanation:
        """Return each feature's contribution to the log-odds of `label`, or of the best class if None."""
        features, by_feature, constant = self.form.contributions(*row.reader().entries(0))
        if self._is_multi_label:
            return explain_presence(self._classes, constant, feature_names(features), by_feature, label)
        label = self.predict(row, "best", 1)[0] if label is None else label
        return explain(self._classes, constant, feature_names(features), by_feature, label)

    @cached
    def coef(self) -> np.ndarray:
        """The weights of the separating hyperplanes, as scikit-learn's `coef_` has them."""
        return read_only_view(self._require_linear_form().coefficients())

    @property
    def intercept(self) -> np.ndarray:
        """The offsets of the separating hyperplanes, as scikit-learn's `intercept_` has them."""
        return hyperplane(self._require_linear_form().bias)

    def _require_linear_form(self) -> LinearForm:
        """Return the form, or raise AttributeError if its scores are not linear in the features."""
        if not isinstance(self.form, LinearForm):
            raise AttributeError(
                "The scores are not linear with rule='bayes' or in the default model of text, so there is no "
                "hyperplane. Use explain, or fit with rule='mean' and without refine."
            )
        return self.form

    def _best_classes(self, rows: Rows, n_jobs: int | None) -> np.ndarray:
        """Return the index of each row's highest-scoring class, which no link function changes."""
        best, likeliest = np.empty(rows.n_rows, np.int64), self._likeliest
        if self._fused is not None and self._fused.is_due(rows):
            self._scorers.pop("best", None)  # frees the memory that the fused scorer takes
            classify = self._fused.scorer.classify_documents
            self._run_and_warn(
                rows, n_jobs, lambda reader, at: classify(reader, at.start, best[at], likeliest)
            )
            return best
        scorer = self.scorer("best", n_jobs)
        self._run_and_warn(
            rows, n_jobs, lambda reader, at: classify_rows(reader, scorer, at.start, best[at], likeliest)
        )
        return best

    def _given_cells(self, rows: Rows, n_jobs: int | None) -> np.ndarray:
        """Return the predicted labels as sorted indices into a flattened matrix of rows x classes."""
        width = len(self._classes)
        if self.threshold is None:
            return np.arange(rows.n_rows) * width + self._best_classes(rows, n_jobs)
        scorer, by_first_row = self.scorer("log_odds", n_jobs), {-1: np.zeros(0, np.int64)}

        def threshold_chunk(reader: RowReader, chunk: slice) -> int:
            """Score a chunk of rows, and record the labels that pass the threshold."""
            for block, scores in score_blocks(reader, scorer, chunk.start, chunk.stop - chunk.start):
                first = chunk.start + block.start
                is_given = self.choose_labels(self.link.log_odds(scores))
                by_first_row[first] = np.flatnonzero(is_given) + first * width
            return 0

        self._run_and_warn(rows, n_jobs, threshold_chunk)
        return np.concatenate([by_first_row[first] for first in sorted(by_first_row)])

    def _run_and_warn(self, rows: Rows, n_jobs: int | None, work: Callable[[RowReader, slice], int]) -> None:
        """Run `work` on each chunk of rows, and warn if it counts impossible rows or a class is untrained."""
        n_impossible = run_chunks(rows, len(self._classes), n_jobs, work)
        if n_impossible or self._untrained_classes:
            _warn_of_guesses(n_impossible, self._untrained_classes)


def above_threshold(log_odds: np.ndarray, probability: float) -> np.ndarray:
    """Return which of the log-odds stand for at least this probability."""
    return log_odds >= log(np.array(probability)) - log(np.array(1 - probability))


def run_chunks(
    rows: Rows, n_classes: int, n_jobs: int | None, work: Callable[[RowReader, slice], int]
) -> int:
    """Run `work` on chunks of the rows in threads, each with its own reader, and sum what it returns."""
    chunks = rows.chunks(CHUNK_VALUES // (1 + n_classes // 256) or 1)
    if len(chunks) == 1:
        return work(rows.reader(), chunks[0])
    readers = [rows.reader() for _ in range(min(thread_count(n_jobs), len(chunks)))]
    return sum(run_tasks(lambda n, chunk: work(readers[n], chunk), chunks, len(readers)))


def _warn_of_guesses(n_impossible: int, untrained_classes: Sequence[object]) -> None:
    """Warn of rows that were impossible under every class, and of classes with no training rows."""
    if n_impossible:
        message = (
            f"{n_impossible} row(s) are impossible under every class, and were given the prior. "
            "The cause is a lack of smoothing, or values too large to score."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    if untrained_classes:
        message = f"The class(es) {untrained_classes[:10]} have no training rows, yet may be predicted."
        warnings.warn(f"{message} Train on rows of theirs, or leave them out of the classes.", stacklevel=4)
