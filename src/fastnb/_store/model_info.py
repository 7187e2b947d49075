"""Describes a saved model, as a dict for programs and as sentences for people."""

import os
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.wording import format_count
from fastnb._models.capabilities import reads_table
from fastnb._scoring.model_card import Estimate, ModelCard
from fastnb._scoring.precision_threshold import CONFIDENCE, PrecisionThreshold
from fastnb._store.model_file import Path, SavedModel

if TYPE_CHECKING:
    from fastnb._models.mixed.model import MixedModel


def describe_model(saved: SavedModel, path: Path | None = None) -> dict[str, object]:
    """Return what `fastnb info --json` prints. "bytes" is the size of the file at `path`, if one is given."""
    model = saved.model
    info: dict[str, object] = {"estimator": saved.estimator}
    info |= {} if path is None else {"bytes": os.path.getsize(path)}
    info |= model.summary()
    info |= {"classes": model.classes.tolist(), "class_counts": model.class_count.tolist()}
    info["settings"] = {name: convert_to_python(value) for name, value in saved.arguments.items()}
    info |= {detail.key: detail.value for detail in model.details()}
    info |= {"compact": True} if model.is_compact else {}
    info |= {"columns": describe_columns(model)} if reads_table(model) else {}
    info["training_input"] = saved.training_input.non_default_fields()
    return info | _list_card_facts(saved.card, model.is_multi_label)


def describe_columns(model: "MixedModel") -> dict[str, dict[str, object]]:
    """Return the kind and the weight of each column of a table model, by column name."""
    weights = model.weights
    return {str(name): {"kind": kind, "weight": weights[name]} for name, kind in model.kinds.items()}


def convert_to_python(value: object) -> object:
    """Convert a NumPy array or scalar to Python values, and leave any other value alone."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _list_card_facts(card: ModelCard, is_multi_label: bool) -> dict[str, object]:
    """Return the keys of `describe_model` that come from the card. What is unknown is None."""
    facts: dict[str, object] = {
        "date": card.date,
        "labelled_documents": card.n_documents,
        "unlabelled_documents": card.n_unlabelled,
        "held_out": None,
        "precision_threshold": None,
    }
    if (score := card.score) is not None:
        name = "micro_f1" if is_multi_label else "accuracy"
        facts["held_out"] = {
            "documents": score.n_documents,
            name: score.accuracy.value,
            f"{name}_interval": list(score.accuracy[1:]),
            "macro_f1": score.macro_f1.value,
            "macro_f1_interval": list(score.macro_f1[1:]),
            "outdated_by": score.outdated_by,
        } | ({"untested_classes": score.n_untested_classes} if score.n_untested_classes else {})
    if (threshold := card.threshold) is not None:
        facts["precision_threshold"] = {
            "precision": threshold.precision,
            "classes": list(threshold.classes),
            "min_log_odds": threshold.log_odds,
            "min_probability": threshold.probability,
            "documents": threshold.n_documents,
            "answers": threshold.n_answers,
            "right_answers": threshold.n_right,
            "outdated_by": threshold.outdated_by,
        }
    return facts


def describe_card(card: ModelCard, is_multi_label: bool, unit: str = "documents") -> list[str]:
    """Return a sentence on the held-out score and one on the threshold, for those that the card has."""
    return [f"{title}: {text}." for title, text in list_measurements(card, is_multi_label, unit)]


def list_measurements(
    card: ModelCard, is_multi_label: bool, unit: str = "documents"
) -> list[tuple[str, str]]:
    """Return a title and a text for the card's score and for its threshold. `unit` names what was counted."""
    lines = []
    if (score := card.score) is not None:
        text = (
            f"{'micro-F1' if is_multi_label else 'accuracy'} {_format_estimate(score.accuracy)}, "
            f"macro-F1 {_format_estimate(score.macro_f1)}, on {score.n_documents:,} {unit} (95% intervals)"
        )
        if score.n_untested_classes:
            untested = format_count(score.n_untested_classes, "class", "classes")
            text += f". It does not cover {untested} that had only a description"
        lines.append(("Held-out score", text + _format_doubt(score.outdated_by)))
    elif card.no_score_reason is not None:
        lines.append(("Held-out score", f"none, since {card.no_score_reason}"))
    if (threshold := card.threshold) is not None:
        text = _format_threshold(threshold, is_multi_label, unit)
        lines.append(("Precision threshold", text + _format_doubt(threshold.outdated_by)))
    return lines


def _format_estimate(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def _format_doubt(reason: str | None) -> str:
    return "" if reason is None else f". It may not hold: {reason}"


def _format_threshold(threshold: PrecisionThreshold, is_multi_label: bool, unit: str) -> str:
    """Return the threshold's value, its promise and the evidence for that."""
    is_readable = 0.001 < threshold.probability < 0.9999
    value = (
        f"probability {threshold.probability:.4f}" if is_readable else f"log-odds {threshold.log_odds:.4g}"
    )
    classes = f" of {', '.join(threshold.classes)}" if threshold.classes else ""
    share = f"{threshold.n_answers / max(threshold.n_documents, 1):.1%}"
    answers = f"gave {threshold.n_answers:,} labels to" if is_multi_label else f"let through {share} of"
    return (
        f"{value}{classes}, for a precision of {threshold.precision:g} with {CONFIDENCE:.0%} confidence. "
        f"It {answers} {threshold.n_documents:,} held-out {unit}, and "
        f"{threshold.n_right / max(threshold.n_answers, 1):.1%} of those answers were right"
    )
