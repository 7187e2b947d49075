"""The report that the Python functions of evaluation return."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

from fastnb._base.wording import escape_controls
from fastnb._jobs.evaluate.presentation import Fields, Table, lay_out_report

SECTIONS_WITH_CLASSES = ("ranking", "stored_threshold", "threshold")


class Report:
    """How well a model did on labelled documents. It prints as tables, and as HTML in a notebook.

    Its attributes are the keys of `fastnb evaluate --json`, and labels have the type of the model's own.

    Attributes
    ----------
    documents, skipped : int
    accuracy, macro_f1, log_loss, calibration_error : float
        Of every document, whatever threshold the model has. A multi-label model has `micro_f1`,
        `micro_precision`, `micro_recall`, `macro_f1`, `exact_match` and `precision_at_1` in their place.
    accuracy_interval : list of two floats
        The 95% Wilson interval, which copies of a document do not narrow.
    classes : dict
        Each label's `precision`, `recall`, `f1` and `documents`.
    confusions : list
        The ten commonest confusions. `confusions_exact` is False if their counts are only lower bounds.
    coverage : list
        For each `min_probability`, the `documents` that reach it, their share (`coverage`) and `accuracy`.
    unseen_labels : list
        The labels that are no class of the model.
    stored_threshold : dict
        If the model has a threshold: the share of documents that it answers (`coverage`), and the
        `precision` of the answers.
    ranking, threshold, baseline : dict
        If `classes`, `precision` or `baseline` asked for them. `threshold` is None if the precision is out
        of reach, and `no_threshold_reason` then says what is within reach. `ranking` has `roc_auc` and
        `average_precision`. Past 250,000 different scores these are approximate, within `roc_auc_max_error`
        and `average_precision_max_error`.
    """

    def __init__(self, fields: Mapping[str, Any], labels: Iterable[object] = ()) -> None:
        self._fields = _restore_labels(fields, {str(label): label for label in labels})

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of all the attributes, as a dict of plain values."""
        return copy.deepcopy(self._fields)

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("_fields", {})
        if name not in fields:
            raise AttributeError(f"This report has no {name!r}. It has {', '.join(fields)}.")
        return fields[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields})

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(_format_lines(section)) for section in lay_out_report(self._fields))

    def _repr_html_(self) -> str:
        return "\n".join(map(_format_html, lay_out_report(self._fields)))


def _restore_labels(fields: Mapping[str, Any], by_name: Mapping[str, object]) -> dict[str, Any]:
    """Return the fields of a report with each printed label replaced by the label itself."""

    def restore(name: str) -> object:
        return by_name.get(name, name)

    own = copy.deepcopy(dict(fields))
    own["classes"] = {restore(name): scores for name, scores in own["classes"].items()}
    own["unseen_labels"] = list(map(restore, own["unseen_labels"]))
    for row in own.get("confusions", ()):
        row.update(label=restore(row["label"]), predicted=restore(row["predicted"]))
    for section in filter(None, map(own.get, SECTIONS_WITH_CLASSES)):
        section["classes"] = list(map(restore, section["classes"]))
    return own


def _list_cells(section: Fields | Table) -> tuple[list[list[str]], int]:
    """Return a section's rows of printable cells, with any header first, and how many columns hold words."""
    if isinstance(section, Table):
        rows, n_words = [section.names + section.numbers, *section.rows], len(section.names)
    else:
        rows, n_words = list(map(list, section)), 2
    return [list(map(escape_controls, row)) for row in rows], n_words


def _format_lines(section: Fields | Table) -> Iterator[str]:
    """Yield a section's lines of plain text, in aligned columns."""
    rows, n_words = _list_cells(section)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{'<' if at < n_words else '>'}{widths[at]}}" for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def _format_html(section: Fields | Table) -> str:
    """Return a section as an HTML table, in which labels stay text."""
    rows, n_words = _list_cells(section)
    lines = []
    for number, row in enumerate(rows):
        cells = []
        for at, cell in enumerate(row):
            tag = "th" if (number if isinstance(section, Table) else at) == 0 else "td"
            cells.append(
                f'<{tag} style="text-align:{"left" if at < n_words else "right"}">{escape(cell)}</{tag}>'
            )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
