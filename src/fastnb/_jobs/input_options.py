"""The options that say how to read a job's input, for the command line and Python alike."""

from typing import Any, NamedTuple

from fastnb._base.option_rules import check_options
from fastnb.io import Corpus, read_corpus
from fastnb.io._reading import MAX_LABEL_LENGTH, tidy_label

DEFAULT_LABEL = ["label"]


def check_label(label: str) -> str:
    """Check a label that an option gave, and normalise it as labels from files are."""
    if not isinstance(label, str) or not label.strip() or not label.isprintable():
        raise ValueError(f"a label must be printable text, not {label!r:.60}.")
    label = tidy_label(label)
    if len(label) > MAX_LABEL_LENGTH:
        raise ValueError(f"a label has at most {MAX_LABEL_LENGTH} characters.")
    return label


class InputOptions(NamedTuple):
    """The options that say how to read the input. Each has the name of its flag."""

    text: list[str] | None = None
    label: list[str] | None = DEFAULT_LABEL
    multi_label: bool = False
    label_delimiter: str | None = None
    format: str | None = None
    delimiter: str | None = None
    no_header: bool = False
    encoding: str = "utf-8"
    skip_bad_rows: bool = False
    quoting: str | None = None
    encoding_errors: str = "strict"
    missing: list[str] | None = None
    exact_labels: bool = False

    @property
    def missing_marks(self) -> list[str] | None:
        """The strings that --missing gave for missing values, trimmed and without repeats, or None."""
        return list(dict.fromkeys(mark.strip() for mark in self.missing or ())) or None

    @property
    def given_label_columns(self) -> list[str] | None:
        """The label columns that --label named, or None if it was not given."""
        return None if self.label is DEFAULT_LABEL else self.label

    def adapt_to_model(self, is_multi_label: bool) -> "InputOptions":
        """Return these flags adjusted to whether the model is multi-label, or refuse them."""
        if is_multi_label:
            return self._replace(multi_label=True)
        if self.multi_label:
            raise ValueError("This model gives each document one label. Train a new one with --multi-label.")
        if self.label and len(set(self.label)) > 1:
            raise ValueError(
                "--label was given more than once. Give it once, or train with --multi-label for "
                "several labels a document."
            )
        return self._replace(label=self.label[:1]) if self.label and self.label[1:] else self

    def apply_fixed_label(self, label: str | None) -> "InputOptions":
        """Return these flags without a label column, if --as gave one `label` for all documents."""
        check_options({"as": label, "label": self.given_label_columns, "multi_label": self.multi_label})
        return self if label is None else self._replace(label=None)

    def open_corpus(self, data: list[str], keep: list[str] | None = None) -> Corpus:
        """Open the files in `data` as a corpus, passing each flag to `read_corpus` by its name."""
        options: dict[str, Any] = self._asdict() | {"text": self.text or "text", "keep": keep or []}
        if options.pop("missing"):
            raise ValueError("--missing is for table models, which 'fastnb train --table' makes.")
        return read_corpus(data, header=not options.pop("no_header"), **options)
