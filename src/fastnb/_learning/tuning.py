"""Chooses a text model's settings by leave-one-out on a sample.

Every weighting and smoother is compared on single words. The best two go on to the other kinds of term:
shorter words, symbols if the sample has one beyond ASCII, word pairs and, for short documents, character
n-grams. The smoothing parameter then moves along its grid while the score rises.

Copies of a document count once. Pruning, sample weights and `class_weight` apply to the final training, and
not to the search.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import count, product
from typing import Any, NamedTuple

from fastnb._base.checks import check_choice
from fastnb._base.immutable import argument_names
from fastnb._base.threads import run_tasks, thread_count
from fastnb._learning.early_stopping import EarlyStopping
from fastnb._learning.leave_one_out import LeaveOneOutScorer, shared_pairs
from fastnb._learning.sample import LONGEST_DOCUMENT, TUNING_LIMITS, Sample, TermCounts, tokenize_texts
from fastnb._learning.training import Stage, TextTraining, Trial, best_trial
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._native.scoring.leave_one_out import ENTROPY_POWERS, SharedPairs
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._text.analysis import Analysis
from fastnb.smoothing import JelinekMercer, Laplace

SCORINGS = ("accuracy", "f1_macro", "neg_log_loss")
# Each family's parameters, from the middle of which the search climbs. Alphas are in units of one mention.
PARAMETER_GRIDS = {
    "jelinek-mercer": (0.03, 0.1, 0.3, 0.6, 0.85, 0.95, 0.99),
    "laplace": (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
    "complement": (0.03, 0.1, 0.3, 1, 3, 10, 30),
}
MIDDLE = 3
NOT_SEARCHED = ("calibrate", "refine", "random_state")
FINALISTS = 2  # of the (weighting, family) pairs, those that go on to the other tokenizations
SHORT_DOCUMENT = 300  # characters; longer ones have too many character n-grams
LONGEST_CHARACTER_NGRAMS = (2, 5)
MAX_CHARACTER_NGRAMS = 10_000_000  # with more, they are tried on a smaller sample
MAX_WORK = 10_000_000  # (term, class) pairs visited for one candidate
MAX_SCORES = 1 << 21
FEWEST_SCORED = 200


def check_search(scoring: object, fixed: object) -> None:
    """Refuse a `scoring` that is unknown, and `fixed` arguments that the search cannot hold."""
    if not isinstance(fixed, Mapping):
        raise ValueError(f"fixed must be None or a dict of TextClassifier's arguments, not {fixed!r}.")
    check_choice("scoring", scoring, SCORINGS)
    may_be_fixed = argument_names(Analysis, Pruning)
    for name in fixed.keys() - {*may_be_fixed, "model", "fit_prior", "entropy_power"}:
        raise ValueError(f"Tuning cannot hold {name} fixed. Leave it out, or train without tuning.")
    check_choice("With tuning, model", fixed.get("model", "multinomial"), ("multinomial", "complement"))
    if fixed.get("entropy_power", 0) not in ENTROPY_POWERS:
        raise ValueError(f"With tuning, entropy_power must be one of {ENTROPY_POWERS}.")
    TextModel.untrained(fixed)


def _choose_settings(training: TextTraining[TextModel]) -> TextModel:
    """Return an untrained model with the settings that score best on the sample."""
    plan, estimation = training.plan, training.model.estimation
    assert plan.scoring is not None
    sample = (training.tuning_sample or training.sample()).restrict(TUNING_LIMITS)
    with plan.observer.tuning(len(sample.texts)) as report:
        training.trials = search_settings(sample, plan.scoring, plan.fixed, plan.n_jobs, report)
    plan.observer.tuned(training.trials)
    training.n_candidates = len(training.trials)
    return TextModel.untrained(
        best_trial(training.trials).settings | {name: getattr(estimation, name) for name in NOT_SEARCHED}
    )


TUNE = Stage(_choose_settings, lambda start, plan: plan.scoring is not None)


def search_settings(
    sample: Sample,
    scoring: str,
    fixed: Mapping[str, Any],
    n_jobs: int | None,
    report: Callable[[float], None],
) -> list[Trial]:
    """Search the settings of a text model by leave-one-out, and return every candidate that was tried."""
    sample = sample.drop_copies()  # a document that is left out would be recognised by its copy
    if len(sample.labels.classes) < 2:
        raise ValueError(
            "Tuning needs documents of at least two classes, but its sample has fewer. "
            f"The sample leaves out documents of no weight or of over {LONGEST_DOCUMENT:,} characters."
        )
    n_characters = sum(map(len, sample.texts))
    lengths = LONGEST_CHARACTER_NGRAMS if n_characters <= SHORT_DOCUMENT * len(sample.texts) else ()
    characters = [_Tokenization("char", (1, longest)) for longest in lengths]
    too_many = [kind for kind in characters if kind.ngram_range[1] * n_characters > MAX_CHARACTER_NGRAMS]
    words = [_Tokenization()]
    if fixed.get("tokenizer") is None:  # a tokenizer takes the place of min_length
        words.append(_Tokenization(min_length=1))
        if fixed.get("analyzer", "word") == "word" and _has_symbols(sample.texts):
            words.append(_Tokenization(symbols=True))
    steps = count(1)
    n_steps = len(words) + 1 + len(characters) + bool(too_many)
    tuner = _Search(sample, scoring, fixed, n_jobs, lambda: report(next(steps) / n_steps))
    tuner.try_tokenizations(words)
    best = best_trial(tuner.trials).settings if tuner.trials else {"min_length": 1}
    pairs = _Tokenization("word", (1, 2), best["min_length"], bool(best.get("symbols")))
    tuner.try_tokenizations([pairs, *(kind for kind in characters if kind not in too_many)])
    if too_many:
        tuner.try_on_smaller_sample(too_many, MAX_CHARACTER_NGRAMS // max(lengths))
    report(1)
    if not tuner.trials:
        raise ValueError("The vocabulary is empty: the documents have no terms.")
    return tuner.trials


class _Tokenization(NamedTuple):
    """The settings that decide what a term is."""

    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    min_length: int = 2
    symbols: bool = False

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "symbols" or value}


def _has_symbols(texts: list[str]) -> bool:
    """Return whether the texts have a symbol beyond ASCII. Those of ASCII are mostly markup."""
    letters = " ".join(set().union(*(text for text in texts if not text.isascii())))
    added = set(Analysis(symbols=True).terms(letters)).difference(Analysis().terms(letters))
    return not all(map(str.isascii, added))


class _GridPoint(NamedTuple):
    """A weighting with a smoother, which is one point on the grid of its family."""

    weighting: str
    family: str
    step: int  # the index in the family's grid


def _climb_grid(estimate: _GridPoint, score: Callable[[_GridPoint], float]) -> _GridPoint:
    """Return the best point of the family's grid that steps up, and then down, reach while the score
    rises.
    """
    for direction in (1, -1):
        while 0 <= estimate.step + direction < len(PARAMETER_GRIDS[estimate.family]):
            neighbour = estimate._replace(step=estimate.step + direction)
            if score(neighbour) <= score(estimate):
                break
            estimate = neighbour
    return estimate


class _Search:
    """Tries tokenizations in turn, each with the best weightings and smoothers of the one before."""

    def __init__(
        self,
        sample: Sample,
        scoring: str,
        fixed: Mapping[str, Any],
        n_jobs: int | None,
        step_done: Callable[[], None],
    ) -> None:
        self.trials: list[Trial] = []
        self._sample, self._scoring, self._fixed, self._step_done = sample, scoring, fixed, step_done
        self._n_threads = thread_count(n_jobs)
        self._analyses: list[Analysis] = []
        self._stopping: EarlyStopping | None = None
        self._best: tuple[_Tokenization, _GridPoint] | None = None  # of the best trial
        self._estimates = [
            _GridPoint(weighting, family, MIDDLE)
            for weighting, family in product(WEIGHTINGS, PARAMETER_GRIDS)
            if self._allows(weighting=weighting, model=_model_name(family))
        ]

    def _allows(self, **settings: object) -> bool:
        """Return whether these settings agree with the fixed ones."""
        return all(self._fixed.get(name, value) == value for name, value in settings.items())

    def try_tokenizations(self, kinds: list[_Tokenization]) -> None:
        """Score candidates under each of these tokenizations, which are read at once in a thread each."""
        analyses = {}
        for kind in filter(self._may_try, kinds):
            analysis = TextModel.untrained({**kind.settings(), **self._fixed}).analysis
            if analysis not in self._analyses:
                self._analyses.append(analysis)
                analyses[kind] = analysis
        tokenized = run_tasks(self._tokenize, list(analyses.values()), self._n_threads)
        for kind, analysis in analyses.items():
            terms, pairs = tokenized.pop(0)
            if pairs is not None:
                self._score_estimates(kind, terms, pairs)
                if self._best is not None and self._best[0] == kind:  # later stages may want it
                    self._sample.cache_term_counts(analysis, terms)
            self._step_done()

    def try_on_smaller_sample(self, kinds: list[_Tokenization], n_characters: int) -> None:
        """Score candidates under these tokenizations on a smaller sample.

        Scores there are lower, so they are measured against the best candidate's on the same sample.
        """
        if not any(map(self._may_try, kinds)):
            return
        sample = self._sample.truncate(n_characters)
        smaller = _Search(sample, self._scoring, self._fixed, self._n_threads, self._step_done)
        if self._best is not None:
            smaller._estimates = [self._best[1]]
            smaller.try_tokenizations([self._best[0]])
        rival = smaller.trials.copy()
        smaller._estimates, smaller._analyses = self._estimates, self._analyses
        smaller.try_tokenizations(kinds)
        trials = smaller.trials[len(rival) :]
        if rival:
            scores = best_trial(rival).score, best_trial(self.trials).score
            trials = [t._replace(score=_extrapolate_score(t.score, *scores, self._scoring)) for t in trials]
        self.trials += trials

    def _may_try(self, kind: _Tokenization) -> bool:
        """Return whether the fixed settings leave room for this tokenization."""
        fixed = self._fixed
        if fixed.get("analyzer") == "mixed":  # which has its own n-grams
            return kind.analyzer == "word" and kind.ngram_range == (1, 1)
        needs_words = any(fixed.get(name) is not None for name in ("stop_words", "stemmer", "tokenizer"))
        needs_words |= bool(fixed.get("symbols"))
        return kind.analyzer == "word" or (
            not needs_words and "min_length" not in fixed and self._allows(analyzer=kind.analyzer)
        )

    def _tokenize(self, _: int, analysis: Analysis) -> tuple[TermCounts, SharedPairs | None]:
        terms = tokenize_texts(replace(analysis, weighting="count"), self._sample.texts)
        return terms, shared_pairs(terms, self._sample.labels) if len(terms.matrix.indices) else None

    def _score_estimates(self, kind: _Tokenization, terms: TermCounts, pairs: SharedPairs) -> None:
        """Score the remaining estimates under one tokenization, and keep the best for the next."""
        labels = self._sample.labels
        weightings = sorted({estimate.weighting for estimate in self._estimates})
        built = run_tasks(
            lambda _, name: LeaveOneOutScorer(terms, pairs, name, labels), weightings, self._n_threads
        )
        is_first = self._stopping is None
        if self._stopping is None:
            n_rows = _count_rows_to_score(pairs.count_visits(), len(labels.codes), len(labels.classes))
            self._stopping = EarlyStopping(self._scoring, labels.codes[:n_rows], self._n_threads)

        @cache
        def score_estimate(estimate: _GridPoint) -> float:
            return self._score_estimate(built[weightings.index(estimate.weighting)], kind, estimate)

        finalists = sorted(self._estimates, key=lambda estimate: -score_estimate(estimate))[:FINALISTS]
        n_climbers = FINALISTS if is_first else 1  # later, the parameters are near their best
        self._estimates = [_climb_grid(estimate, score_estimate) for estimate in finalists[:n_climbers]]
        self._estimates += finalists[n_climbers:]

    def _score_estimate(
        self, held_out: LeaveOneOutScorer, kind: _Tokenization, estimate: _GridPoint
    ) -> float:
        """Score one estimate with every entropy power, with and without the prior, and return the best
        score.
        """
        weighting, family, step = estimate
        parameter = PARAMETER_GRIDS[family][step]
        if family != "jelinek-mercer":
            parameter = float(f"{parameter * held_out.mean_value:.2g}")
        smoothing = (
            JelinekMercer(parameter, "continuation") if family == "jelinek-mercer" else Laplace(parameter)
        )
        settings = {**kind.settings(), **self._fixed, "weighting": weighting}
        variants = {}
        for (index, power), fit_prior in product(enumerate(ENTROPY_POWERS), (True, False)):
            choice = {"model": _model_name(family), "entropy_power": power, "fit_prior": fit_prior}
            is_repeat = family == "complement" and not fit_prior and "fit_prior" not in self._fixed
            if not is_repeat and self._allows(**choice):
                variants[index, int(not fit_prior)] = settings | choice | {"smoothing": smoothing}
        assert self._stopping is not None
        results = self._stopping.score_variants(held_out, family, parameter, list(variants))
        trials = [Trial(given, *result) for given, result in zip(variants.values(), results, strict=True)]
        if not self.trials or best_trial(trials).score > best_trial(self.trials).score:
            self._best = kind, estimate
        self.trials += trials
        return best_trial(trials).score


def _model_name(family: str) -> str:
    return "complement" if family == "complement" else "multinomial"


def _count_rows_to_score(work: int, n_rows: int, n_classes: int) -> int:
    """Return how many documents to score. The statistics always hold the whole sample."""
    affordable = int(min(MAX_WORK / (work / n_rows), MAX_SCORES / n_classes))
    return min(max(affordable, FEWEST_SCORED), n_rows)


def _extrapolate_score(score: float, rival_there: float, rival_here: float, scoring: str) -> float:
    """Convert a score on a smaller sample to one on the whole, where it saves the same share of the
    errors.
    """
    if score <= rival_there:
        return rival_here - (rival_there - score)
    perfect = 0 if scoring == "neg_log_loss" else 1
    return perfect - (perfect - rival_here) * (perfect - score) / (perfect - rival_there)
