"""Trains a single-label or multi-label model of text on files."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from fastnb._base.checks import check_choice
from fastnb._base.labels import encode_labels
from fastnb._base.option_rules import check_options
from fastnb._jobs.opening import describe_training_input, open_training_corpus, open_unlabelled_corpus
from fastnb._jobs.settings import multi_label_settings
from fastnb._jobs.train import Trainable, corpus_source, require_updatable_model, unlabelled_corpus_source
from fastnb._jobs.training.observer import JobObserver
from fastnb._jobs.training.request import TrainingOutcome, TrainingRequest
from fastnb._learning.card_changes import revise_card
from fastnb._learning.pipeline import train
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.teacher.class_descriptions import check_described_classes
from fastnb._learning.teacher.planning import add_teacher
from fastnb._learning.training import Plan
from fastnb._learning.tuning import NOT_SEARCHED, SCORINGS, check_search
from fastnb._models.multi_label.nbsvm import untrained_multi_label_model
from fastnb._models.text.budget import budget_in_bytes
from fastnb._models.text.counting import LabelledBatch
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import FullTextModel, asks_for_default_model, choose_text_model
from fastnb._store.model_file import SavedModel
from fastnb._store.training_input import TrainingInput
from fastnb.io import Corpus
from fastnb.io._label_checks import check_class_count
from fastnb.io._reading import spool_pipes


class TextTrainer:
    """Holds what a request for a text model comes to: the model to start from, the plan and the input."""

    def __init__(
        self, request: TrainingRequest, old: SavedModel | None, cleanup: ExitStack, keep: list[str]
    ) -> None:
        self._request, self._old = request, old
        self.start, self.plan, self._arguments = _plan_training(request, old)
        self.known_classes: Sequence[str] = self.start.classes.tolist() if old else []
        inputs = request.inputs.adapt_to_model(self.start.is_multi_label).apply_fixed_label(request.as_label)
        remembered = old.training_input if old else TrainingInput()
        self._unlabelled = open_unlabelled_corpus(inputs, request.unlabelled) if request.unlabelled else None
        if self._unlabelled is not None and request.has_only_descriptions:
            self.corpus = self._unlabelled  # whose columns the model then remembers
        else:
            self.corpus = open_training_corpus(inputs, request.data, remembered, keep)
        self._remembered = remembered.fill_unset_from(describe_training_input(inputs, self.corpus))
        if request.teacher is not None:
            labels = None if request.has_only_descriptions else set(self.known_classes)
            self.plan = add_teacher(self.plan, request.teacher, request.descriptions, labels)
        if self._unlabelled is not None and request.is_for_folds:
            self._unlabelled = cleanup.enter_context(spool_pipes(self._unlabelled))

    def fit(self, corpus: Corpus, observer: JobObserver) -> TrainingOutcome:
        """Train on `corpus`, which is this trainer's own or a part of it."""
        if self._request.has_only_descriptions:
            return self.fit_source(texts_source([], encode_labels([]), None), [], self._remembered, observer)
        observer.corpus = corpus if self._request.scheduler is None else None
        return self.fit_source(self._open_source(corpus), [corpus], self._remembered, observer)

    def fit_source(
        self, source: DocumentSource, corpora: list[Corpus], remembered: TrainingInput, observer: JobObserver
    ) -> TrainingOutcome:
        """Train on the documents of a source, which come from these corpora."""
        start, plan, unlabelled = self.start, self.plan._replace(observer=observer), self._unlabelled
        observer.is_plain = not (start.is_multi_label or start.is_default_model)
        observer.scoring = "micro F1" if start.is_multi_label else plan.scoring
        if unlabelled is not None:
            observer.unlabelled, corpora = unlabelled, [*corpora, unlabelled]
            plan = plan._replace(unlabelled=unlabelled_corpus_source(unlabelled))
        training = train(start, source, plan)
        model = training.model.validate()
        check_class_count(len(model.classes))
        if plan.descriptions and self._request.scheduler is not None:  # the workers have read the labels
            self._check_descriptions({*model.classes.tolist()} - {*plan.descriptions})
        if unlabelled is not None and len(model.classes) < 2:
            raise ValueError("The labelled documents have one class, and `unlabelled` needs two or more.")
        estimator = "MultiLabelTextClassifier" if model.is_multi_label else "TextClassifier"
        arguments = model.options() | dict(self._arguments)
        return TrainingOutcome(
            SavedModel(estimator, arguments, {}, model, remembered, training.card),
            model,
            model.n_documents - start.n_documents - observer.n_guessed - training.n_described,
            corpora,
            self._old,
            observer.n_guessed > 0,
        )

    def _open_source(self, corpus: Corpus) -> DocumentSource:
        """Return the corpus as a training source, counted here or on the request's cluster."""
        request, known = self._request, self.known_classes
        if request.scheduler is None:
            source = corpus_source(corpus, request.as_label, known)
            return source.map_batches(self._check_batch) if request.descriptions else source
        from fastnb._cluster.shards import file_shards
        from fastnb._jobs.cluster_training import ClusterSource

        return ClusterSource(
            request.connect_to_scheduler, file_shards(corpus), corpus, request.as_label, known
        )

    def _check_batch(self, batch: LabelledBatch) -> LabelledBatch:
        """Return the batch, once its labels have been compared with the described classes."""
        self._check_descriptions(set(batch.labels.classes.tolist()))
        return batch

    def _check_descriptions(self, labels: set[str]) -> None:
        """Refuse a described class that is one of these labels in another spelling."""
        if not self._request.inputs.exact_labels:
            check_described_classes(self.plan.descriptions, labels)


def _plan_training(
    request: TrainingRequest, old: SavedModel | None
) -> tuple[Trainable, Plan, Mapping[str, object]]:
    """Return the model to start from, the training plan, and the estimator's arguments to save with it."""
    given, max_memory = request.settings, request.max_memory
    if max_memory is None and old:
        max_memory = old.arguments.get("max_memory")
    plan = request.new_plan(old)._replace(budget=budget_in_bytes(max_memory))
    arguments: dict[str, object] = {"max_memory": max_memory}
    if old and request.update:
        model = require_updatable_model(old, request.update)
        start = _apply_settings(model, given)
        if any(model.options().get(name) != start.options().get(name) for name in given):
            plan = plan._replace(card=revise_card(old.card, "settings", model, start))
        return start, plan, (old.arguments if model.is_multi_label else {}) | arguments
    if request.inputs.multi_label:
        arguments = multi_label_settings(given) | arguments
        return untrained_multi_label_model(arguments), plan._replace(fixed=arguments), arguments
    if request.tune or request.scoring is not None:
        scoring = "accuracy" if request.scoring is None else request.scoring
        check_choice("`scoring`", scoring, SCORINGS)
        plan = plan._replace(scoring=scoring)
    if asks_for_default_model(given):
        check_options({**given, "default_model": True})
        return choose_text_model(given), plan._replace(fixed=given), arguments
    check_options({**given, "plain_model": True, "textbook_scoring": request.scoring, "tune": request.tune})
    if request.tune:
        plan = plan._replace(fixed={name: value for name, value in given.items() if name not in NOT_SEARCHED})
        check_search(plan.scoring, plan.fixed)
        given = {"calibrate": True, **given}
    return TextModel.untrained(given), plan, arguments


def _apply_settings(old: FullTextModel, given: Mapping[str, object]) -> FullTextModel:
    """Return the model to update under the `given` settings, or refuse those that it cannot take."""
    options = old.options()
    if old.is_multi_label:
        return old.with_settings(options | multi_label_settings({"refine": options["refine"], **given}))
    options |= given
    has_blend = old.is_default_model and options["refine"]
    check_options({**given, "default_model": old.is_default_model, "plain_model": not has_blend})
    return old.with_settings(options)
