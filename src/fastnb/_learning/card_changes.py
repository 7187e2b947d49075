"""Says whether a model's held-out score and threshold still stand after the model has changed."""

import warnings
from collections.abc import Mapping
from typing import Literal, Never, TypeVar

from fastnb._models.capabilities import reads_table
from fastnb._models.protocol import Model
from fastnb._scoring.model_card import HeldOutScore, ModelCard, current_day
from fastnb._scoring.precision_threshold import PrecisionThreshold

Change = Literal["update", "forget", "merge", "relabel", "settings", "compact"]
Measured = TypeVar("Measured", HeldOutScore, PrecisionThreshold)

MOST_SHARE_CHANGED = 0.1  # of a model's documents, that may come or go before it needs another test
GROWN = "over a tenth of the model's data was learnt or forgotten after it was measured"
LEAST_SHARE_OF_TERMS = 0.9  # that a compact model must keep. Those it drops first weigh least.


def count_documents(model: Model[Never]) -> int:
    """Return how many documents or rows a model has learnt. Rows of tables and matrices count by weight."""
    n_documents: int | None = getattr(model, "n_documents", None)
    return round(float(model.class_count.sum())) if n_documents is None else int(n_documents)


def new_card(model: Model[Never]) -> ModelCard:
    """Return the card of a model that was trained today, and has not been tested."""
    return ModelCard(current_day(), count_documents(model))


def revise_card(
    card: ModelCard,
    change: Change,
    before: Model[Never],
    after: Model[Never],
    renamed: Mapping[str, str] = {},
    n_rows: int | None = None,
) -> ModelCard:
    """Return the card of the model `after` a change, given that of the model `before` it.

    A score or threshold is never dropped. One that may not hold any more gets the reason in `outdated_by`.
    For "relabel", `renamed` maps old classes to new ones, as they are printed. For "merge", `before` is the
    model whose card this is. A table model knows only the weight of its rows, so `n_rows` gives the number
    that the change has added, which is negative for "forget".
    """
    if after is before:
        return card
    n_changed = 0
    if change in ("update", "forget", "merge"):
        total = count_documents(after)
        if reads_table(after) and card.n_documents is not None:
            n_changed = total - count_documents(before) if n_rows is None else n_rows
            total = card.n_documents + n_changed
        elif card.score or card.threshold:
            n_changed = total - count_documents(before)
        n_changed = abs(n_changed)
        day = card.date if change == "forget" else current_day()
        n_labelled = max(total - card.n_unlabelled - card.n_descriptions, 0)
        card = card._replace(date=day, n_documents=n_labelled, no_score_reason=None)
    if card.wanted_class is not None and card.wanted_class in renamed:
        card = card._replace(wanted_class=renamed[card.wanted_class])
    if card.score is None and card.threshold is None:
        return card
    score, threshold = card.score, card.threshold
    reason = _find_change_of_answers(change, before, after)
    if threshold is not None:
        classes = tuple(dict.fromkeys(renamed.get(name, name) for name in threshold.classes))
        own_reason = reason or (None if threshold.outdated_by else _find_change_of_scale(before, after))
        threshold = threshold._replace(classes=classes) if renamed else threshold
        threshold = _record_change(threshold, own_reason, n_changed, card)
    score = score and _record_change(score, reason, n_changed, card)
    return card._replace(score=score, threshold=threshold)


def join_cards(left: ModelCard, right: ModelCard) -> ModelCard:
    """Return the card to revise for a merge: the left one, with the right one's threshold if it has none."""
    n_unlabelled = left.n_unlabelled + right.n_unlabelled
    left = left._replace(n_descriptions=left.n_descriptions + right.n_descriptions)
    return left._replace(n_unlabelled=n_unlabelled, threshold=left.threshold or right.threshold)


def _find_change_of_answers(change: Change, before: Model[Never], after: Model[Never]) -> str | None:
    """Return why the change gives other answers, however few documents it involves, or None."""
    if len(after.classes) != len(before.classes):
        if change == "relabel":
            return "classes were joined"
        return f"the model has {'gained' if len(after.classes) > len(before.classes) else 'lost'} a class"
    if change == "merge":
        return "the model was merged with another"
    if change == "settings":
        return "the model's settings have changed"
    if change == "compact" and after.summary()["terms"] < LEAST_SHARE_OF_TERMS * before.summary()["terms"]:
        return "terms were dropped to make the model fit its size"
    return None


def _find_change_of_scale(before: Model[Never], after: Model[Never]) -> str | None:
    """Return why the model's log-odds are on another scale, or None if they are not."""
    if before.is_compact == after.is_compact:
        for name in ("temperature", "sigmoid"):
            if getattr(before, name, None) != getattr(after, name, None):
                return "the model's probabilities were calibrated again"
    return None


def _record_change(measured: Measured, reason: str | None, n_changed: int, card: ModelCard) -> Measured:
    """Return the score or threshold with the changed documents counted, and any reason to doubt it."""
    if measured.outdated_by is not None:
        return measured
    n_changed += measured.n_changed
    if reason is None and n_changed > MOST_SHARE_CHANGED * (card.n_documents or 0):
        reason = GROWN
    return measured._replace(n_changed=n_changed, outdated_by=reason)


def describe_threshold_state(card: ModelCard, is_command: bool = True) -> str | None:
    """Return a sentence or two on whether the threshold still stands, or None if the card has none."""
    if (threshold := card.threshold) is None:
        return None
    subject = f"The threshold for a precision of {threshold.precision:g}"
    if threshold.outdated_by is None:
        return f"{subject} still stands."
    from shlex import quote

    flags = "".join(f" --class {quote(name)}" for name in threshold.classes)
    return (
        f"{subject} is still applied, but may not hold: {threshold.outdated_by}. To set it again, "
        f"{'' if is_command else 'fit again, or save the model and '}run: "
        f"fastnb evaluate MODEL NEW_DATA --precision {threshold.precision:g}{flags} --save MODEL"
    )


def warn_if_threshold_fell(before: ModelCard, after: ModelCard) -> None:
    """Warn if a change has outdated the threshold. One that was outdated already brings no more warnings."""
    was_outdated = before.threshold is not None and before.threshold.outdated_by is not None
    if after.threshold is not None and after.threshold.outdated_by is not None and not was_outdated:
        warnings.warn(str(describe_threshold_state(after, is_command=False)), stacklevel=3)
