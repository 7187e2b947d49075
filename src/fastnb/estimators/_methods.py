"""The methods that the classifiers share with `Predictor`. Nothing here may import scikit-learn or SciPy."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np

from fastnb._base.immutable import read_only_view
from fastnb._base.label_sets import encode_label_sets
from fastnb._base.labels import Labels, check_some_weight, check_weights, encode_labels
from fastnb._models import decisions
from fastnb._models.capabilities import reads_table, reads_text
from fastnb._models.protocol import Model
from fastnb._scoring.decider import Output
from fastnb._scoring.explanation import Explanation
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import LARGEST_LOG_ODDS, PrecisionThreshold
from fastnb.estimators._availability import available_unless

# The model file's modules import every kind of model, so methods import them only when they need them.
if TYPE_CHECKING:
    from typing import Self

    from numpy.typing import ArrayLike

    from fastnb._models.multi_label.scoring import AnyMultiLabelModel
    from fastnb._models.text.scoring import AnyTextModel
    from fastnb._store.model_file import SavedModel
    from fastnb.estimators._types import Samples, Texts

M = TypeVar("M", bound=Model[Any])
Answers = np.ndarray | list[list[Hashable]]  # the lists are those of a multi-label model


class ModelMethods(ABC, Generic[M]):
    """The methods of a trained model of any kind. A subclass says where its model is and how it reads X."""

    n_jobs: int | None
    _no_decision_function: str | None = None  # why there is none

    @abstractmethod
    def _fitted_model(self) -> M:
        """Return the trained model, or raise NotFittedError."""

    @abstractmethod
    def _current_card(self) -> ModelCard:
        """Return the card of the model that `_fitted_model` has returned."""

    @abstractmethod
    def _to_saved_model(self) -> "SavedModel":
        """Return what a model file holds: the estimator's name, arguments, attributes, model and card."""

    @abstractmethod
    def _build_sibling(self, saved: "SavedModel") -> "Self":
        """Return a new object of this kind, with these contents of a model file."""

    def _read(self, X: "Samples") -> object:
        """Convert X to the input that the model scores."""
        return X

    def _feature_names(self) -> "ArrayLike | None":
        """Return the names that the columns of the training matrix had, if any."""
        return None

    def _decision_threshold(self) -> PrecisionThreshold | None:
        """Return the threshold that `decide` applies."""
        return self._current_card().threshold

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`. That is sorted, or a label matrix's."""
        model = self._fitted_model()
        return in_label_order(model, read_only_view(model.classes))

    def predict(self, X: "Samples") -> Answers:
        """Return the most probable class of each row or document. Unlike `decide`, it always answers.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows
            In any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            From a multi-label model, a sorted list of labels for each document, or a matrix of 0 and 1 of
            shape (n_samples, n_classes) if it learnt from one.
        """
        model = self._fitted_model()
        if not model.is_multi_label:
            return model.predict(self._read(X), "best", self.n_jobs)
        if model.label_columns is None:
            return cast("AnyMultiLabelModel", model).label_sets(X, self.n_jobs).to_lists()
        return self._predict(X, "best").view(np.int8)

    def decide(self, X: "Samples") -> Answers:
        """Return each label that is sure enough to reach the model's `precision`, and None for the others.

        The threshold comes from `precision=`, `fastnb train --precision` or `fastnb evaluate --save`. A
        model that has none answers as `predict` does.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples,), of objects if there is a threshold
            From a multi-label model, the labels that pass, in the form that `predict` gives.

        Examples
        --------
        >>> from fastnb import TextClassifierCV
        >>> texts = [f"{word} film {n}" for n in range(200) for word in ("good", "dull")]
        >>> model = TextClassifierCV(precision=0.9).fit(texts, ["pos", "neg"] * 200)
        >>> model.decide(["good film", "zzz"]).tolist()
        ['pos', None]
        """
        model, threshold = self._fitted_model(), self._decision_threshold()
        if threshold is None:
            return self.predict(X)
        answers = decisions.decide(model, threshold, self._read(X), self.n_jobs)
        if not model.is_multi_label:
            return answers
        if model.label_columns is not None:
            return in_label_order(model, answers).view(np.int8)
        rows, codes = np.nonzero(answers)
        return Labels.from_pairs(model.classes, rows, codes, len(answers)).to_lists()

    def predict_proba(self, X: "Samples") -> np.ndarray:
        """Return P(class | row), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "proba")

    def predict_log_proba(self, X: "Samples") -> np.ndarray:
        """Return log P(class | row), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "log_proba")

    def predict_joint_log_proba(self, X: "Samples") -> np.ndarray:
        """Return log P(class) + log P(row | class), or a multi-label model's calibrated log-odds.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "joint")

    @available_unless(lambda self: self._no_decision_function)
    def decision_function(self, X: "Samples") -> np.ndarray:
        """Return log(p / (1 - p)) of each class, which still ranks rows whose probabilities round to 0 or 1.

        The values are always finite: those of a class that is impossible or certain are -1e300 and 1e300.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            For two classes that exclude each other, of shape (n_samples,): the log-odds of `classes_[1]`.

        Examples
        --------
        >>> from fastnb import TextClassifier
        >>> model = TextClassifier().fit(["good film", "dull film"], ["pos", "neg"])
        >>> model.decision_function(["good", "dull " * 100]).round(2).tolist()
        [0.69, -69.31]
        """
        model = self._fitted_model()
        if len(model.classes) == 2 and not model.is_multi_label:
            log_odds = np.diff(self._predict(X, "log_proba"))[:, 0]
        else:
            log_odds = self._predict(X, "log_odds")
        return np.clip(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS, out=log_odds)

    def predict_top_k(self, X: "Samples", k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's `k` likeliest labels and their probabilities, best first.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows
        k : int, default=5

        Returns
        -------
        labels, probabilities : ndarray of shape (n_samples, min(k, n_classes))
        """
        model = self._fitted_model()
        best, probabilities = model.top(self._read(X), k, self.n_jobs)
        return model.classes.take(best), probabilities

    def score(self, X: "Samples", y: object, sample_weight: "ArrayLike | None" = None) -> float:
        """Return the accuracy of `predict`, or the micro-F1 of a multi-label model.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows
        y : labels in any form that `fit` takes
            The columns of a label matrix without names are `classes_`.
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        model = self._fitted_model()
        if model.is_multi_label:
            true = encode_label_sets(y, self.classes_.tolist())
            given = cast("AnyMultiLabelModel", model).label_sets(X, self.n_jobs)
        else:  # with one label for each row, micro-F1 is the accuracy
            true, given = encode_labels(y), encode_labels(self.predict(X))
        if given.n_rows != true.n_rows:
            raise ValueError(f"There are {given.n_rows} documents but {true.n_rows} labels.")
        weights = check_weights(sample_weight, true.n_rows)
        if not model.is_multi_label:
            if true.n_rows == 0:
                raise ValueError("There is nothing to score: X and y are empty.")
            check_some_weight(true.class_count(weights))
        n_right, n_given, n_true = (
            sets.class_count(weights).sum() for sets in (given.shared_with(true), given, true)
        )
        return min(float(2 * n_right / (n_given + n_true)), 1.0) if n_right else 0.0

    def explain(self, row: Any, label: object = None) -> Explanation:
        """Return the log-odds of `label` (by default the best class) against its rival, by term or column.

        The rival is the best other class. For a multi-label model it is None, the label's absence.

        Parameters
        ----------
        row : one document, or one row of a matrix or table
            A table's row is a dict, a pandas Series, a sequence or a table of one row.
        label : one of `classes_`, default=None

        Returns
        -------
        Explanation
            A named tuple of `label`, `rival`, `score`, `prior` and `contributions`. For text, its `spans`
            share the score among the words as they were given.
        """
        model = self._fitted_model()
        if model.inputs == "text":
            return model.explain(row, label)
        if reads_table(model):
            from fastnb._models.mixed.frames import row_as_frame

            return model.explain(self._read(cast("Samples", row_as_frame(row))), label)
        return self._explain_matrix_row(row, label)

    def top_features(self, n: int = 10, *, against: bool = False) -> dict[Hashable, list[tuple[str, float]]]:
        """Return for each class the `n` terms that argue most for it (or against it), with their log-odds.

        Of the default model's terms, it lists words and word pairs, and not prefixes or 4-grams.

        Parameters
        ----------
        n : int, default=10
        against : bool, default=False

        Returns
        -------
        dict
            For each label, up to `n` pairs of (term, log-odds against the other classes), strongest first.
        """
        return self._require_text_model("top_features").top_features(n, against)

    def known_share(self, X: "Texts") -> np.ndarray:
        """Return the share of each document's terms that the model knows, counting repeats. 0 if it has none.

        Unknown terms do not count in a prediction, so one with a low share rests on little of its text.

        Parameters
        ----------
        X : iterable of n_samples str

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> from fastnb import TextClassifier
        >>> model = TextClassifier().fit(["good film", "dull film"], ["pos", "neg"])
        >>> model.known_share(["good film", "un film sans fin"]).tolist()
        [1.0, 0.25]
        """
        return self._require_text_model("known_share").known_share(X, self.n_jobs)

    def analyze(self, text: str) -> list[str]:
        """Return the terms of one document, before pruning.

        Parameters
        ----------
        text : str

        Returns
        -------
        list of str
        """
        return self._require_text_model("analyze").analysis.terms(text)

    def info(self) -> dict[str, object]:
        """Return what `fastnb info --json` prints: settings, sizes, date, held-out score and threshold.

        Returns
        -------
        dict
        """
        from fastnb._store.model_info import describe_model

        # A setting that JSON has no type for, such as a smoother, is given as its text.
        return dict(json.loads(json.dumps(describe_model(self._to_saved_model()), default=str)))

    def relabel(self, new_names: Mapping[Any, Hashable]) -> "Self":
        """Return a new classifier whose classes are renamed. Two that get one name are joined.

        Parameters
        ----------
        new_names : dict
            The new label of each class that changes.

        Returns
        -------
        classifier
            Of the class that `merge` gives.

        Examples
        --------
        >>> from fastnb import TextClassifier
        >>> model = TextClassifier().fit(["good film", "dull film"], ["pos", "neg"])
        >>> model.relabel({"pos": "liked"}).classes_.tolist()
        ['liked', 'neg']
        """
        from fastnb._jobs.relabel import relabel_saved

        saved = self._to_saved_model()
        return self._build_changed(saved, relabel_saved(saved, new_names))

    def merge(self, other: "ModelMethods[Any]") -> "Self":
        """Return a new classifier with this one's arguments, as if fitted on the data of both.

        Default models of text add their counts exactly, and average their SVMs. If their classes have unlike
        shares of the documents, the result has no SVM, and its `refine` is False.

        Parameters
        ----------
        other : fitted classifier or Predictor
            Of the same kind, and with the same features or tokenization.

        Returns
        -------
        classifier
            A `TextClassifierCV` gives a `TextClassifier`, a `MixedNBCV` a `MixedNB`, and any other its own
            class. Neither of the two changes.
        """
        from fastnb._store.model_file import merge_saved

        if not isinstance(other, ModelMethods):
            raise ValueError(f"Can only merge with another fastnb classifier, not {type(other).__name__}.")
        saved = self._to_saved_model()
        return self._build_changed(saved, merge_saved(saved, other._to_saved_model()))

    def save(
        self, path: str | os.PathLike[str], *, max_size: int | str | None = None, overwrite: bool = False
    ) -> None:
        """Write a file for `fastnb.load`. If writing fails, a file already at `path` stays as it was.

        Parameters
        ----------
        path : str or path-like
        max_size : int or str, default=None
            For a classifier of text: write a compact file of at most this size, in bytes or such as "2MB".
            It has the terms that matter most, with rounded weights, and can only predict.
        overwrite : bool, default=False
            Whether to replace a file that is no model, a full model with a compact one, or a model of
            other classes with a model of one class. Any other model file is replaced without it.
        """
        from fastnb._learning.card_changes import warn_if_threshold_fell
        from fastnb._store.model_file import compact_with_card
        from fastnb._store.model_output import save_model

        full = self._to_saved_model()
        saved = full if max_size is None else compact_with_card(full, max_size)
        warn_if_threshold_fell(full.card, saved.card)
        save_model(saved, path, overwrite)

    def _predict(self, X: "Samples", output: Output) -> np.ndarray:
        """Score X, and return what `output` names, with a column for each of `classes_`."""
        model = self._fitted_model()
        return in_label_order(model, model.predict(self._read(X), output, self.n_jobs))

    def _explain_matrix_row(self, row: Any, label: object) -> Explanation:
        """Explain one row of a matrix, under the names of its columns if they had any."""
        if np.ndim(row) == 1:
            if hasattr(row, "to_frame"):  # a pandas Series, whose names are then checked
                row = row.to_frame().T
            else:
                row = row.reshape((1, -1)) if hasattr(row, "tocsr") else np.asarray(row)[None]
        rows: Any = self._read(row)
        if rows.n_rows != 1:
            raise ValueError(f"explain takes one row, not {rows.n_rows}.")
        explanation, names = self._fitted_model().explain(rows, label), self._feature_names()
        if names is None:
            return explanation
        by_column = np.asarray(names).tolist()
        named = [(by_column[column], odds) for column, odds in explanation.contributions]
        return explanation._replace(contributions=named)

    def _require_text_model(self, method: str) -> "AnyTextModel":
        """Return the fitted model, or raise ValueError if it reads no text and so has no terms."""
        model = self._fitted_model()
        if not reads_text(model):
            raise ValueError(
                f"{method} is about the terms of documents, and this model reads {model.inputs}. "
                "Use explain(row) to see what each column adds."
            )
        return model

    def _build_changed(self, before: "SavedModel", after: "SavedModel") -> "Self":
        """Return a new object for a changed model, and warn if the change has outdated its threshold."""
        from fastnb._learning.card_changes import warn_if_threshold_fell

        warn_if_threshold_fell(before.card, after.card)
        return self._build_sibling(after)


def in_label_order(model: Model[Any], array: np.ndarray) -> np.ndarray:
    """Reorder an array's last axis from sorted labels to the columns of the training label matrix, if any."""
    columns = model.label_columns
    return array if columns is None else array[..., columns]
