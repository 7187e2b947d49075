"""Finds which features argue for a class and which against it, in log-odds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.labels import places_in
from fastnb._scoring.weights import LinearWeights, add_log_odds, difference, log

TopFeatures = Iterator[tuple[np.ndarray, np.ndarray]]  # for each class, feature ids and their log-odds
Span = tuple[int, int, float]  # the start and end of a word in a text, and its log-odds


class _Fields(NamedTuple):
    """The five fields that an `Explanation` unpacks to."""

    label: object
    rival: object
    score: float
    prior: float
    contributions: list[tuple[object, float]]  # (term or column, log-odds), from most for to most against


class Explanation(_Fields):
    """The log-odds of `label` against `rival`, the best other class: `prior` plus the contributions.

    It is a named tuple of `label`, `rival`, `score`, `prior` and `contributions`. That of a document also has
    `text` and `spans`. A notebook shows it as a table, under the text with its words coloured by weight.

    Attributes
    ----------
    label, rival : labels
        A multi-label model's `rival` is None: the label stands against its absence, after calibration.
    score : float
        log P(label | x) - log P(rival | x), before any calibration. The default model of text includes the
        temperature's scale, as its `predict_joint_log_proba` does.
    prior : float
        The part of `score` that does not depend on the terms or columns of x.
    contributions : list of (term or column, float)
        Each one's log-odds, from most for `label` to most against.
    text : str or None
        The document, decoded if it was given as bytes. It is None for a row of a table or matrix.
    spans : list of (int, int, float)
        The start, end and log-odds of each word of `text`, in order and without overlap. Each term's log-odds
        are shared among the words that it came from, so `prior` plus these weights is `score`. A word that
        the model ignores has weight 0. Punctuation has a span if a term lies wholly in it, and each letter
        of a script without spaces has its own. Where one infinite weight rules out `label` and another
        `rival`, they have no sum, and `score` is 0.

    Examples
    --------
    >>> from fastnb import TextClassifier
    >>> why = TextClassifier().fit(["good film", "dull film"], ["pos", "neg"]).explain("good film")
    >>> why.label, why.rival, [(term, round(odds, 2)) for term, odds in why.contributions]
    ('pos', 'neg', [('good', 0.69), ('film', 0.0)])
    >>> [(why.text[start:end], round(weight, 2)) for start, end, weight in why.spans]
    [('good', 0.69), ('film', 0.0)]
    """

    text: str | None = None
    _spans: list[Span] | Callable[[], list[Span]] | None = None

    def with_text(self, text: str, find_spans: Callable[[], list[Span]]) -> Self:
        """Return a copy that explains this text, and that calls `find_spans` when it first needs them."""
        copy = type(self)(*self)
        copy.text, copy._spans = text, find_spans
        return copy

    @property
    def spans(self) -> list[Span]:
        """The start, end and log-odds of each word of the text."""
        if (spans := self._spans) is None:
            raise AttributeError("Only the explanation of a document has spans. Use its contributions.")
        if callable(spans):
            spans = self._spans = spans()
        return spans

    def __getstate__(self) -> dict[str, object] | None:
        # The spans are stored, since finding them may take a user's tokenizer, which need not pickle.
        return None if self.text is None else {"text": self.text, "_spans": self.spans}

    def _repr_html_(self) -> str:
        """Return the HTML that a notebook shows."""
        from fastnb._scoring.highlighting import (
            HTML_ROWS,
            format_html,
            rank_words,
            shade_text,
            shorten_ranking,
        )

        if self.text is None:
            ranked, noun, pieces = [(str(name), odds) for name, odds in self.contributions], "feature", []
        else:
            ranked, noun = rank_words(self.text, self.spans), "word"
            pieces = list(shade_text(self.text, self.spans))
        rows = [*shorten_ranking(ranked, HTML_ROWS, noun), ("(prior)", self.prior), ("(score)", self.score)]
        return format_html(self.label, self.rival, rows, pieces)


def explain(
    classes: np.ndarray, bias: np.ndarray, names: Sequence[object], contributions: np.ndarray, label: object
) -> Explanation:
    """Return the log-odds of `label` against the best other class, split into each feature's part.

    `contributions` holds the features' scores as features x classes, and `names` names its rows.
    """
    if len(classes) < 2:
        raise ValueError("An explanation compares two classes, and this model has only one.")
    ranking = np.argsort(-(contributions.sum(axis=0) + bias), kind="stable")
    chosen = _class_index(label, classes)
    rival = ranking[ranking != chosen][0]
    odds = difference(contributions[:, chosen], contributions[:, rival])
    prior = float(difference(bias[chosen], bias[rival]))
    label, rival_label = classes[[chosen, rival]].tolist()
    score = add_log_odds([prior, *odds.tolist()])
    return Explanation(label, rival_label, score, prior, _sort_contributions(names, odds))


def explain_presence(
    classes: np.ndarray, bias: np.ndarray, names: Sequence[object], contributions: np.ndarray, label: object
) -> Explanation:
    """Return the log-odds of a label against its absence, split into each feature's part.

    This is for multi-label models. If `label` is None, the likeliest label is explained.
    """
    chosen = (contributions.sum(axis=0) + bias).argmax() if label is None else _class_index(label, classes)
    odds, prior = contributions[:, chosen], float(bias[chosen])
    return Explanation(
        classes.item(chosen), None, sum(odds.tolist(), prior), prior, _sort_contributions(names, odds)
    )


def _class_index(label: object, classes: np.ndarray) -> int:
    """Return the index of a label among the classes, or raise an error if it is not one."""
    return places_in(classes, np.array([label], classes.dtype if classes.dtype == object else None))[0]


def _sort_contributions(names: Sequence[object], odds: np.ndarray) -> list[tuple[object, float]]:
    """Return (feature name, log-odds) pairs, from the highest log-odds to the lowest."""
    return [(names[index], float(odds[index])) for index in np.argsort(-odds, kind="stable")]


def strongest_features(weights: LinearWeights, labels: Iterable[int], n: int, against: bool) -> TopFeatures:
    """Yield each class's `n` most indicative features, by log-odds against the other classes' mean."""
    pairs, n_others = weights.pairs, len(weights.class_term) - 1
    if n_others == 0:
        raise ValueError("Top features compare classes, and this model has only one.")
    totals = np.exp(weights.class_term).sum() * np.exp(weights.feature_term)
    totals += pairs.sum_by_word(np.exp(weights.seen) - np.exp(weights.unseen_at_pairs()))
    for ids, own in _weights_by_class(weights, labels, against):
        odds = difference(own, log(np.maximum(totals[ids] - np.exp(own), 0) / n_others))
        yield _top_features(weights, ids, odds, n, against)


def strongest_weights(weights: LinearWeights, labels: Iterable[int], n: int, against: bool) -> TopFeatures:
    """Yield each label's `n` features of highest weight, or of lowest if `against` is set.

    This is for multi-label models, whose weights are log-odds already.
    """
    for ids, odds in _weights_by_class(weights, labels, against):
        yield _top_features(weights, ids, odds, n, against)


def _weights_by_class(
    weights: LinearWeights, labels: Iterable[int], against: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each class's candidate features and its weights for them."""
    pairs = weights.pairs
    by_class = np.argsort(pairs.classes, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(pairs.classes, minlength=pairs.n_classes)))
    for label in labels:
        own_pairs = by_class[starts[label] : starts[label + 1]]
        # Only a feature that a class has seen can argue for it; any may argue against it.
        ids, own = pairs.words[own_pairs], weights.seen[own_pairs]
        if against:
            everything = weights.class_term[label] + weights.feature_term
            everything[ids] = own
            ids, own = np.arange(pairs.n_words), everything
        yield ids, own


def _top_features(
    weights: LinearWeights, ids: np.ndarray, odds: np.ndarray, n: int, against: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and log-odds of the `n` features that argue most for (or against) a class."""
    evidence = -odds if against else odds
    candidates = np.flatnonzero(evidence > 0)
    # Many smoothers give all of a class's own words the same odds, so the commoner goes first.
    order = np.lexsort((-weights.pairs.word_totals[ids[candidates]], -evidence[candidates].round(6)))
    return ids[candidates[order[:n]]], odds[candidates[order[:n]]]
