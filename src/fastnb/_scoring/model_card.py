"""Records what is known about a trained model: when it was trained, on how much, and how good it is."""

import time
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, Self

from fastnb._base.stored import require
from fastnb._scoring.precision_threshold import PrecisionThreshold

DAY = 86_400  # seconds


class Estimate(NamedTuple):
    """A measured share, with the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float


class HeldOutScore(NamedTuple):
    """How well a model did on documents that it had not learnt."""

    n_documents: int  # copies count once
    accuracy: Estimate  # the micro-F1 of a multi-label model
    macro_f1: Estimate
    n_changed: int = 0  # documents that the model has learnt or forgotten since
    outdated_by: str | None = None  # why it may not hold any more, as a clause
    n_untested_classes: int = 0  # that had only a description, and so no document to hold out


class ModelCard(NamedTuple):
    """What is known about a trained model. That of a file from an earlier release is empty."""

    date: str | None = None  # the UTC day on which it last learnt, as YYYY-MM-DD
    n_documents: int | None = None  # or rows, that it has learnt with their labels
    n_unlabelled: int = 0  # documents that it has learnt under guessed labels
    score: HeldOutScore | None = None
    threshold: PrecisionThreshold | None = None
    no_score_reason: str | None = None  # a clause, if a score was wanted and could not be measured
    wanted_class: str | None = None  # that of the examples, if the model was trained as a filter for a corpus
    n_descriptions: int = 0  # of classes, that it has learnt as documents

    def to_fields(self) -> dict[str, object]:
        """Return the card as plain values, which JSON and pickle can hold."""
        score, threshold = self.score, self.threshold
        return self._asdict() | {
            "score": score and _list_score_fields(score),
            "threshold": threshold and threshold._asdict() | {"classes": list(threshold.classes)},
        }

    @classmethod
    def from_fields(cls, stored: Mapping[str, object]) -> Self:
        """Build and validate a card from what `to_fields` gave."""
        require(stored.keys() == set(cls._fields), "keys of the model card")
        card = cls._make(stored[name] for name in cls._fields)
        require(_are_optional_texts(card.date, card.no_score_reason), "date of the model card")
        require(_are_optional_texts(card.wanted_class), "wanted class of the model card")
        require(
            _are_counts(card.n_documents or 0, card.n_unlabelled, card.n_descriptions),
            "size in the model card",
        )
        return card._replace(
            score=_read_score(stored["score"]), threshold=_read_threshold(stored["threshold"])
        )


def current_day() -> str:
    """Return today's date in UTC, as YYYY-MM-DD."""
    return _format_day(time.time() // DAY)


@lru_cache(maxsize=1)  # every small update asks
def _format_day(number: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(number * DAY))


def _list_score_fields(score: HeldOutScore) -> dict[str, object]:
    """Return the score as plain values. It takes no bytes to say that every class was tested."""
    fields = score._asdict() | {"accuracy": list(score.accuracy), "macro_f1": list(score.macro_f1)}
    if not score.n_untested_classes:
        del fields["n_untested_classes"]
    return fields


def _read_score(stored: object) -> HeldOutScore | None:
    if not isinstance(stored, dict):
        require(stored is None, "held-out score")
        return None
    score = HeldOutScore(**stored)
    score = score._replace(accuracy=Estimate(*score.accuracy), macro_f1=Estimate(*score.macro_f1))
    require(all(0 <= share <= 1 for share in (*score.accuracy, *score.macro_f1)), "held-out score")
    require(
        _are_counts(score.n_documents, score.n_changed, score.n_untested_classes),
        "size of the held-out score",
    )
    require(_are_optional_texts(score.outdated_by), "state of the held-out score")
    return score


def _read_threshold(stored: object) -> PrecisionThreshold | None:
    if not isinstance(stored, dict):
        require(stored is None, "threshold")
        return None
    own = PrecisionThreshold(**stored)._replace(classes=tuple(stored["classes"]))
    require(abs(own.log_odds) < float("inf") and 0 < own.precision < 1, "threshold")
    require(_are_counts(own.n_documents, own.n_answers, own.n_right, own.n_changed), "threshold's counts")
    require({*map(type, own.classes)} <= {str}, "threshold's classes")
    require(_are_optional_texts(own.outdated_by), "state of the threshold")
    return own


def _are_counts(*values: object) -> bool:
    return all(type(value) is int and value >= 0 for value in values)


def _are_optional_texts(*values: object) -> bool:
    return all(isinstance(value, str | None) for value in values)
