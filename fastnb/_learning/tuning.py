"""Chooses a text model's settings by leave-one-out on a sample."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import count, product
from typing import Any, NamedTuple

from fastnb._base.checks import check_choice
from fastnb._base.immutable import argument_names
from fastnb._base.threads import run_tasks, thread_count
from fastnb._learning.leave_one_out import HeldOut, shared_pairs
from fastnb._learning.race import Race
from fastnb._learning.run import Run, Stage, Trial
from fastnb._learning.sample import LONGEST_DOCUMENT, Sample, Tokenized
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._native.scoring.leave_one_out import ENTROPY_POWERS, SharedPairs
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._text.analysis import Analysis
from fastnb.smoothing import JelinekMercer, Laplace

SCORINGS = ("accuracy", "f1_macro", "neg_log_loss")
# Each family's parameters, from the middle of which the search climbs. Alphas are in units of one mention.
LADDERS = {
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


def check_search(scoring: Any, fixed: Any) -> None:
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


def _tune(run: Run) -> TextModel:
    plan, estimation = run.plan, run.model.estimation
    assert plan.scoring is not None
    sample = run.sample()
    with plan.observer.tuning(len(sample.texts)) as report:
        run.trials = search(sample, plan.scoring, plan.fixed, plan.n_jobs, report)
    if estimation.refine:
        run.trials = _suited_to_refining(run.trials)
    plan.observer.tuned(run.trials)
    return TextModel.untrained(
        best_of(run.trials).settings | {name: getattr(estimation, name) for name in NOT_SEARCHED}
    )


def _suited_to_refining(trials: list[Trial]) -> list[Trial]:
    """Word pairs help a refined model even where they mislead Naive Bayes, which counts their words twice.

    Equal priors would change what the correction is fitted to. Either is kept if there is no other.
    """
    trials = [trial for trial in trials if tuple(trial.settings["ngram_range"]) != (1, 1)] or trials
    return [trial for trial in trials if trial.settings["fit_prior"]] or trials


TUNE = Stage(lambda start, plan: plan.scoring is not None, _tune)


def search(
    sample: Sample,
    scoring: str,
    fixed: Mapping[str, Any],
    n_jobs: int | None,
    report: Callable[[float], None],
) -> list[Trial]:
    """Every candidate that was tried, in order. The first of the highest scores is the choice."""
    sample = sample.without_copies()  # a document that is left out would be recognised by its copy
    if len(sample.labels.classes) < 2:
        raise ValueError(
            "Tuning needs documents of at least two classes, but its sample has fewer. "
            f"The sample leaves out documents of no weight or of over {LONGEST_DOCUMENT:,} characters."
        )
    n_characters = sum(map(len, sample.texts))
    lengths = LONGEST_CHARACTER_NGRAMS if n_characters <= SHORT_DOCUMENT * len(sample.texts) else ()
    characters = [_Terms("char", (1, longest)) for longest in lengths]
    too_many = [kind for kind in characters if kind.ngram_range[1] * n_characters > MAX_CHARACTER_NGRAMS]
    words = [_Terms()]
    if fixed.get("tokenizer") is None:  # a tokenizer takes the place of min_length
        words.append(_Terms(min_length=1))
        if fixed.get("analyzer", "word") == "word" and _has_symbols(sample.texts):
            words.append(_Terms(symbols=True))
    steps = count(1)
    n_steps = len(words) + 1 + len(characters) + bool(too_many)
    tuner = _Search(sample, scoring, fixed, n_jobs, lambda: report(next(steps) / n_steps))
    tuner.try_terms(words)
    best = best_of(tuner.trials).settings if tuner.trials else {"min_length": 1}
    pairs = _Terms("word", (1, 2), best["min_length"], bool(best.get("symbols")))
    tuner.try_terms([pairs, *(kind for kind in characters if kind not in too_many)])
    if too_many:
        tuner.try_on_fewer(too_many, MAX_CHARACTER_NGRAMS // max(lengths))
    report(1)
    if not tuner.trials:
        raise ValueError("The vocabulary is empty: the documents have no terms.")
    return tuner.trials


def best_of(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.score)


class _Terms(NamedTuple):
    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    min_length: int = 2
    symbols: bool = False

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "symbols" or value}


def _has_symbols(texts: list[str]) -> bool:
    """Those of ASCII are in most corpora, and are mostly markup, so they alone are not worth a trial."""
    letters = " ".join(set().union(*(text for text in texts if not text.isascii())))
    added = set(Analysis(symbols=True).terms(letters)).difference(Analysis().terms(letters))
    return not all(map(str.isascii, added))


class _Contender(NamedTuple):
    weighting: str
    family: str
    step: int  # on the family's ladder


def _best_step(contender: _Contender, score: Callable[[_Contender], float]) -> _Contender:
    """Step up the ladder, and then down it, while the score rises."""
    for direction in (1, -1):
        while 0 <= contender.step + direction < len(LADDERS[contender.family]):
            neighbour = contender._replace(step=contender.step + direction)
            if score(neighbour) <= score(contender):
                break
            contender = neighbour
    return contender


class _Search:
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
        self._race: Race | None = None
        self._leader: tuple[_Terms, _Contender] | None = None  # of the best trial
        self._contenders = [
            _Contender(weighting, family, MIDDLE)
            for weighting, family in product(WEIGHTINGS, LADDERS)
            if self._allows(weighting=weighting, model=_model_of(family))
        ]

    def _allows(self, **settings: Any) -> bool:
        return all(self._fixed.get(name, value) == value for name, value in settings.items())

    def try_terms(self, kinds: list[_Terms]) -> None:
        """In order. They are tokenized side by side, as one tokenization takes one thread."""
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
                self._try_contenders(kind, terms, pairs)
                if self._leader is not None and self._leader[0] == kind:  # later stages may want it
                    self._sample.keep(analysis, terms)
            self._step_done()

    def try_on_fewer(self, kinds: list[_Terms], n_characters: int) -> None:
        """Scores on a smaller sample are lower, so they are measured against the leader's on that sample."""
        if not any(map(self._may_try, kinds)):
            return
        sample = self._sample.head(n_characters)
        smaller = _Search(sample, self._scoring, self._fixed, self._n_threads, self._step_done)
        if self._leader is not None:
            smaller._contenders = [self._leader[1]]
            smaller.try_terms([self._leader[0]])
        rival = smaller.trials.copy()
        smaller._contenders, smaller._analyses = self._contenders, self._analyses
        smaller.try_terms(kinds)
        trials = smaller.trials[len(rival) :]
        if rival:
            scores = best_of(rival).score, best_of(self.trials).score
            trials = [t._replace(score=_carried_over(t.score, *scores, self._scoring)) for t in trials]
        self.trials += trials

    def _may_try(self, kind: _Terms) -> bool:
        fixed = self._fixed
        needs_words = any(fixed.get(name) is not None for name in ("stop_words", "stemmer", "tokenizer"))
        needs_words |= bool(fixed.get("symbols"))
        return kind.analyzer == "word" or (
            not needs_words and "min_length" not in fixed and self._allows(analyzer=kind.analyzer)
        )

    def _tokenize(self, _: int, analysis: Analysis) -> tuple[Tokenized, SharedPairs | None]:
        terms = Tokenized(replace(analysis, weighting="count"), self._sample.texts)
        return terms, shared_pairs(terms, self._sample.labels) if len(terms.ids) else None

    def _try_contenders(self, kind: _Terms, terms: Tokenized, pairs: SharedPairs) -> None:
        labels = self._sample.labels
        weightings = sorted({contender.weighting for contender in self._contenders})
        built = run_tasks(lambda _, name: HeldOut(terms, pairs, name, labels), weightings, self._n_threads)
        is_first = self._race is None
        if self._race is None:
            n_rows = _affordable_rows(pairs.visits(), len(labels.codes), len(labels.classes))
            self._race = Race(self._scoring, labels.codes[:n_rows], self._n_threads)

        @cache
        def score(contender: _Contender) -> float:
            return self._try(built[weightings.index(contender.weighting)], kind, contender)

        finalists = sorted(self._contenders, key=lambda contender: -score(contender))[:FINALISTS]
        n_climbers = FINALISTS if is_first else 1  # later, the parameters are near their best
        self._contenders = [_best_step(contender, score) for contender in finalists[:n_climbers]]
        self._contenders += finalists[n_climbers:]

    def _try(self, held_out: HeldOut, kind: _Terms, contender: _Contender) -> float:
        """One pass scores every entropy power, with and without the prior. Returns the best."""
        weighting, family, step = contender
        parameter = LADDERS[family][step]
        if family != "jelinek-mercer":
            parameter = float(f"{parameter * held_out.mean_value:.2g}")
        smoothing = (
            JelinekMercer(parameter, "continuation") if family == "jelinek-mercer" else Laplace(parameter)
        )
        settings = {**kind.settings(), **self._fixed, "weighting": weighting}
        variants = {}
        for (index, power), fit_prior in product(enumerate(ENTROPY_POWERS), (True, False)):
            choice = {"model": _model_of(family), "entropy_power": power, "fit_prior": fit_prior}
            is_repeat = family == "complement" and not fit_prior and "fit_prior" not in self._fixed
            if not is_repeat and self._allows(**choice):
                variants[index, int(not fit_prior)] = settings | choice | {"smoothing": smoothing}
        assert self._race is not None
        results = self._race.run(held_out, family, parameter, list(variants))
        trials = [Trial(given, *result) for given, result in zip(variants.values(), results, strict=True)]
        if not self.trials or best_of(trials).score > best_of(self.trials).score:
            self._leader = kind, contender
        self.trials += trials
        return best_of(trials).score


def _model_of(family: str) -> str:
    return "complement" if family == "complement" else "multinomial"


def _affordable_rows(work: int, n_rows: int, n_classes: int) -> int:
    """How many documents to score. The statistics always hold the whole sample."""
    affordable = int(min(MAX_WORK / (work / n_rows), MAX_SCORES / n_classes))
    return min(max(affordable, FEWEST_SCORED), n_rows)


def _carried_over(score: float, rival_there: float, rival_here: float, scoring: str) -> float:
    """A score on a smaller sample, as one on the whole. A lead counts as the share of errors saved."""
    if score <= rival_there:
        return rival_here - (rival_there - score)
    perfect = 0 if scoring == "neg_log_loss" else 1
    return perfect - (perfect - rival_here) * (perfect - score) / (perfect - rival_there)
