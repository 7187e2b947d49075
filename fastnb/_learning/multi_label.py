"""Trains a multi-label model: chooses its settings on a held-out part of a sample, counts, and refines."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._base.immutable import argument_names
from fastnb._base.label_sets import LabelSets
from fastnb._base.labels import places_in
from fastnb._base.threads import run_tasks, thread_count
from fastnb._learning.calibration import MAX_SCORES
from fastnb._learning.held_out import FOLDS, held_out_folds
from fastnb._learning.margins import MarginProblem, SparseRows, Targets
from fastnb._learning.pipeline import COUNT
from fastnb._learning.refining import affordable
from fastnb._learning.run import Plan, Run, Trial
from fastnb._learning.sample import REFINING_LIMITS, TUNING_LIMITS, Reservoir, Sample
from fastnb._learning.sources import Stream, TrainingSource
from fastnb._models.multi_label.counting import count_label_sets, label_names, unpacked
from fastnb._models.multi_label.model import ALPHA_LIMITS, MultiLabelModel
from fastnb._models.multi_label.scoring import check_threshold
from fastnb._models.text.counting import Labelled, labelled, sums_exactly
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._scoring.tagging import Sigmoid, sigmoid
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches

FEWEST_DOCUMENTS = 50  # for holding some out
MAX_TRIED_MARGINS = 1 << 28  # documents x labels x candidates, so that many labels get a shorter search
STRENGTHS = (0.2, 0.07, 0.6, 2.0)  # the usual one first
ALPHAS = (0.1, 0.01, 0.03, 0.3, 1.0)
# With too few documents to choose by, the margins are fitted closely, and a margin of 1 is about 95%.
UNTUNED_STRENGTH, UNTUNED_SIGMOID = 2.0, Sigmoid(3.0)
SETTINGS = [*argument_names(Analysis, Pruning), "random_state"]


class Choice(NamedTuple):
    start: TextModel  # untrained
    knob: float  # the strength of a refined model, or the alpha of a plain one
    sigmoid: Sigmoid
    threshold: float = 0.5
    score: float = 0.0  # held-out micro-F1


def label_sets_stream(
    read: Callable[[], Iterable[Labelled]], is_repeatable: bool, weights: np.ndarray | None = None
) -> Stream:
    """A source of batches whose labels are `packed`."""
    return Stream(read, is_repeatable, weights, count_label_sets)


def train_multi_label(
    options: Mapping[str, Any], source: TrainingSource, plan: Plan, names: np.ndarray | None = None
) -> MultiLabelModel:
    """`options` are `MultiLabelTextClassifier`'s arguments, and one that is None or absent is chosen here.

    The source counts by `count_label_sets`. `names` are the labels, if some may be on no document.
    """
    starts, refine = _starts(options), check_flag("refine", options.get("refine", True))
    check_threshold(options.get("threshold"))
    knobs: tuple[float, ...] = STRENGTHS if refine else ALPHAS
    if (alpha := options.get("alpha")) is not None:
        check_number("alpha", alpha, *ALPHA_LIMITS)
        if refine:
            raise ValueError("`alpha` smooths plain Naive Bayes, so it needs `refine=False`.")
        knobs = (float(alpha),)
    with ExitStack() as cleanup:
        limits = REFINING_LIMITS if refine else TUNING_LIMITS
        reservoir = Reservoir(starts[0].estimation.random_state, limits, unpacked)
        run = Run(starts[0], starts[0], source, plan, cleanup, reservoir)
        sample = run.sample()
        choice = _chosen(starts, knobs, refine, sample.within(TUNING_LIMITS), plan)
        run.model = choice.start
        model = _plain(COUNT.apply(run), names)
    model = _Fitter(model, sample, refine, plan.n_jobs).fitted(choice.knob)
    return replace(
        model,
        sigmoid=choice.sigmoid,
        tuned_threshold=choice.threshold,
        given_threshold=options.get("threshold"),
        needs_terms=True,
    )


def _starts(options: Mapping[str, Any]) -> list[TextModel]:
    """The ways of reading to choose from."""
    given: dict[str, Any] = {"weighting": "tfidf"} | {
        name: options[name] for name in SETTINGS if options.get(name) is not None
    }
    ranges = [(1, 1), (1, 2)] if given.get("analyzer", "word") == "word" else [(2, 4), (3, 5)]
    ranges = [given["ngram_range"]] if "ngram_range" in given else ranges
    return [TextModel.untrained(given | {"ngram_range": own}) for own in ranges]


def _plain(counted: TextModel, names: np.ndarray | None) -> MultiLabelModel:
    """The model of what `count_label_sets` gave."""
    counted.check_not_empty()
    statistics, found = counted.statistics, label_names(counted.statistics)
    if not statistics.by_class.class_count[:-2].any():
        raise ValueError("No document has a label.")
    names = found if names is None else names
    width, by_class = len(names) + 2, statistics.by_class
    places = np.append(places_in(names, found), [width - 2, width - 1]).astype(np.int32)
    table = replace(by_class.counts, classes=places.take(by_class.counts.classes), n_classes=width)
    by_class = replace(
        by_class,
        classes=np.arange(width),
        class_count=np.bincount(places, by_class.class_count),
        counts=table,
    )
    return MultiLabelModel(names, replace(counted, addends=(replace(statistics, by_class=by_class),)))


class _Fitter:
    """Fits a plain model's one knob. A refined model learns from the sample."""

    def __init__(self, model: MultiLabelModel, sample: Sample, refine: bool, n_jobs: int | None) -> None:
        self._model, self._n_jobs, self._problem = model, n_jobs, None
        if refine:
            if not sample.texts:
                raise ValueError(
                    "Every document is too long to refine on. Split them, or use `refine=False`."
                )
            sample = affordable(sample, model.counted)
            _, indptr, codes = unpacked(sample.labels).renumbered(model.classes)
            targets, seed = Targets(indptr, codes, len(model.classes)), model.counted.estimation.random_state
            self._problem = MarginProblem(self.read(sample.texts), targets, sample.weights, seed)

    def read(self, texts: list[str]) -> SparseRows:
        return SparseRows.read(texts, self._model.analysis, self._model.reading.new_reader, self._n_jobs)

    def fitted(self, knob: float) -> MultiLabelModel:
        if self._problem is None:
            return replace(self._model, alpha=knob)
        return replace(self._model, correction=self._problem.solve(knob))


def _chosen(
    starts: list[TextModel], knobs: tuple[float, ...], refine: bool, sample: Sample, plan: Plan
) -> Choice:
    """The candidate with the best micro-F1 on documents that it has not seen."""
    untuned = (
        Choice(starts[0], UNTUNED_STRENGTH, UNTUNED_SIGMOID)
        if refine
        else Choice(starts[0], knobs[0], Sigmoid())
    )
    if len(sample.texts) < FEWEST_DOCUMENTS:
        return untuned
    n_rows, n_labels = len(sample.texts), len(unpacked(sample.labels).classes)
    n_held = min(n_rows // FOLDS, max(MAX_SCORES // max(n_labels, 1), FEWEST_DOCUMENTS))
    held = np.concatenate([np.empty(0, int), *held_out_folds(sample, n_held, n_held)])
    sample = sample.take(np.append(held, np.delete(np.arange(n_rows), held)), sample.labels.classes)
    sets, n_held = unpacked(sample.labels), len(held)
    if not 0 < sets.indptr[n_held] < sets.indptr[-1]:  # both parts need a label
        return untuned
    if refine:
        n_fits = max(MAX_TRIED_MARGINS // (sets.n_rows * len(sets.classes)), 1)
        starts, knobs = starts[: max(n_fits // len(knobs), 1)], knobs[:n_fits]
    choices: list[Choice] = []
    with plan.observer.tuning(sets.n_rows) as progress:
        for done, start in enumerate(starts, 1):
            choices += _tried(start, knobs, refine, sample, sets, n_held, plan.n_jobs)
            progress(done / len(starts))
    if not choices:
        return untuned
    plan.observer.tuned(
        [Trial({"ngram_range": own.start.analysis.ngram_range}, own.score, n_held) for own in choices]
    )
    return max(choices, key=lambda choice: choice.score)


def _tried(
    start: TextModel,
    knobs: tuple[float, ...],
    refine: bool,
    sample: Sample,
    sets: LabelSets,
    n_held: int,
    n_jobs: int | None,
) -> Iterator[Choice]:
    """The first `n_held` documents are held out."""
    rest, weights = (
        sample.take(np.arange(n_held, sets.n_rows), sample.labels.classes),
        sample.weights[:n_held],
    )
    batches = labelled(document_batches(rest.texts), rest.labels, rest.weights)
    any_order = sums_exactly(start.analysis, sample.weights)
    counted = start.plus(count_label_sets(start.analysis, batches, n_jobs, None, any_order))
    if len(counted.pruned.terms) == 0:
        return
    fitter = _Fitter(_plain(counted, sets.classes), rest, refine, n_jobs)
    rows, truth = fitter.read(sample.texts[:n_held]), sets.take(np.arange(n_held)).to_dense()

    def tried(_: int, knob: float) -> Choice:
        scores = rows.scores(*fitter.fitted(knob).uncalibrated())
        link = Sigmoid.fitted(scores, truth, weights)
        cut, score = best_cut(link.slope * scores + link.shift, truth, weights, bool(sets.sizes.all()))
        return Choice(start, knob, link, float(sigmoid(np.array(cut))), score)

    yield from run_tasks(tried, knobs, min(thread_count(n_jobs), len(knobs)))


def best_cut(
    odds: np.ndarray, truth: np.ndarray, weights: np.ndarray, keeps_best: bool
) -> tuple[float, float]:
    """The log-odds from which giving labels has the highest micro-F1, and that F1.

    F1 is 2 x hits / (given + true). It rises only at a true label's log-odds, so only those are tried.
    """
    odds = odds.copy()
    if keeps_best:
        odds[np.arange(len(odds)), odds.argmax(axis=1)] = np.inf
    cuts = np.unique(np.append(odds[truth], np.inf))
    n_reached = np.searchsorted(cuts, odds, "right")
    each = np.broadcast_to((weights / weights.mean())[:, None], odds.shape)
    given, hits = (
        np.cumsum(np.bincount(n_reached[cells].ravel(), each[cells].ravel(), len(cuts) + 1)[:0:-1])
        for cells in (..., truth)
    )
    scores = 2 * hits / (given + hits[-1])  # from the highest cut down
    # Any cut above the next log-odds does as well. The middle is safest, or even odds in an open range.
    high = float(cuts[::-1][scores.argmax()])
    low = float(odds.max(where=odds < high, initial=-np.inf))
    cut = (high + low) / 2 if np.isfinite(high - low) else min(max(0.0, low + 1), high - 1)
    return cut, float(scores.max())
