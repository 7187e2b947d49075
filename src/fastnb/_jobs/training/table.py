"""Trains a table model on files."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from fastnb._jobs.opening import open_model_input
from fastnb._jobs.tables import read_as_training_rows, stringify_column_names, table_source, update_source
from fastnb._jobs.training.observer import JobObserver
from fastnb._jobs.training.request import TrainingOutcome, TrainingRequest
from fastnb._learning.pipeline import train
from fastnb._learning.tables import TableSettings
from fastnb._models.capabilities import reads_table
from fastnb._models.mixed.statistics import DECLARABLE_KINDS
from fastnb._store.model_file import SavedModel
from fastnb._store.training_input import TrainingInput
from fastnb.io import Corpus
from fastnb.io._label_checks import check_class_count
from fastnb.io._reading import read_header, spool_pipes


class TableTrainer:
    """Trains a new table model. The `split_by` columns are no features, unless the request gives a kind."""

    known_classes: Sequence[str] = ()

    def __init__(
        self, request: TrainingRequest, cleanup: ExitStack, keep: list[str], split_by: list[str]
    ) -> None:
        self._request, inputs = request, request.inputs.adapt_to_model(is_multi_label=False)
        kinds = [(name, "ignored") for name in request.ignore or ()]
        kinds += map(_parse_column_kind, request.column or ())
        whole = cleanup.enter_context(spool_pipes(inputs._replace(missing=None).open_corpus(request.data)))
        self._header = read_header(whole)
        whole = whole.with_request(replace(whole.request, keep=tuple(keep)))
        self.corpus, self._declared, self._remembered = read_as_training_rows(
            whole, self._header, kinds, inputs.missing_marks, split_by
        )

    def fit(self, corpus: Corpus, observer: JobObserver) -> TrainingOutcome:
        """Train on `corpus`, which is this trainer's own or a part of it."""
        request, settings = self._request, dict(self._request.settings)
        observer.corpus, scoring = corpus, "neg_log_loss" if request.tune else None
        plan = request.new_plan(None)._replace(scoring=scoring, observer=observer)
        source = table_source(corpus, settings.pop("random_state", None), self._header.has_semicolons)
        training = train(TableSettings(self._declared, **settings).untrained_model(), source, plan)
        model = training.model
        saved = SavedModel("MixedNB", model.options(), {}, model, self._remembered, training.card)
        return TrainingOutcome(saved, model, round(model.class_count.sum()), [corpus])


class TableUpdater:
    """Adds rows to a saved table model, which keeps its columns and settings."""

    def __init__(
        self, request: TrainingRequest, old: SavedModel, cleanup: ExitStack, keep: list[str]
    ) -> None:
        assert reads_table(old.model)
        old.check_has_no_class_weights()
        self._request, self._old, self._start = request, old, old.model
        if stringify_column_names(old.model) is not old.model or not isinstance(old.model.classes[0], str):
            raise ValueError(
                "This model's labels or column names are not text, as in files. Update it from Python."
            )
        inputs = request.inputs.adapt_to_model(is_multi_label=False)
        self.corpus = open_model_input(old.model, old.training_input, inputs, request.data, keep)
        self.known_classes: Sequence[str] = old.model.classes.tolist()
        if request.is_for_folds:
            self.corpus = cleanup.enter_context(spool_pipes(self.corpus))

    def fit(self, corpus: Corpus, observer: JobObserver) -> TrainingOutcome:
        """Add the rows of `corpus`, which is this trainer's own or a part of it."""
        old, start, inputs = self._old, self._start, self._request.inputs
        with observer.scanning("Training", corpus):
            training = train(start, update_source(start, corpus), self._request.new_plan(old))
        model, labels = training.model, inputs.given_label_columns
        check_class_count(len(model.classes))
        given = TrainingInput(label=labels and labels[-1], missing=inputs.missing_marks)
        remembered = old.training_input.fill_unset_from(given)
        saved = old._replace(model=model, training_input=remembered, card=training.card)
        n_rows = round(model.class_count.sum() - start.class_count.sum())
        return TrainingOutcome(saved, model, n_rows, [corpus], old)


def _parse_column_kind(text: str) -> tuple[str, str]:
    """Parse the COL:KIND of a --column flag into the column's name and its kind."""
    column, _, kind = text.rpartition(":")
    if not column or kind.strip().lower() not in DECLARABLE_KINDS:
        kinds = ", ".join(DECLARABLE_KINDS)
        raise ValueError(f"`column` must be COL:KIND, with a kind from {kinds}, not {text!r:.60}.")
    return column, kind.strip().lower()
