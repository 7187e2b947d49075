"""Finds the doubtful labels among documents in memory."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.labels import encode_labels
from fastnb._base.threads import check_n_jobs
from fastnb._learning.auditing import SCORING, LabelledTexts, new_auditor
from fastnb._learning.copies import conflicting_rows
from fastnb._learning.training import Plan
from fastnb._models.text.budget import budget_in_bytes
from fastnb._models.text.counting import attach_labels
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import FullTextModel
from fastnb._text.documents import document_batches

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from fastnb.estimators._text_classifier import TextClassifier
    from fastnb.estimators._text_classifier_cv import TextClassifierCV


@dataclass(frozen=True, eq=False)
class AuditReport:
    """What `fastnb.audit` found. Rows are numbered from 0, in the order of the documents.

    Attributes
    ----------
    suspects : ndarray of shape (n_samples,)
        Every row's number, the most doubtful label first.
    probability : ndarray of shape (n_samples,)
        The held-out, calibrated probability of each row's own label.
    suggested : ndarray of shape (n_samples,)
        Each row's likeliest label, which is usually its own.
    accuracy : float
        The share of rows whose suggested label is their own.
    conflicts : list of ndarray
        The rows of each text that occurs with different labels. Case and spacing are ignored.

    Examples
    --------
    >>> import fastnb
    >>> report = fastnb.audit(["good film", "dull film", "Good  film"], ["pos", "neg", "neg"])
    >>> [rows.tolist() for rows in report.conflicts]
    [[0, 2]]
    """

    suspects: np.ndarray
    probability: np.ndarray
    suggested: np.ndarray
    accuracy: float
    conflicts: list[np.ndarray]


def audit(
    texts: Iterable[str | None],
    labels: "ArrayLike",
    classifier: "TextClassifier | TextClassifierCV | None" = None,
    *,
    n_jobs: int | None = None,
) -> AuditReport:
    """Rank documents by how doubtful their labels are.

    The documents are dealt into folds, and each fold is scored by a model of the others. Copies of a
    document share a fold, so they cannot vouch for each other. A label that no other text has gets a
    probability of 0. The texts wait in a temporary file meanwhile.

    Parameters
    ----------
    texts : iterable of n_samples str
    labels : array of shape (n_samples,)
    classifier : TextClassifier or TextClassifierCV, default=None
        Supplies the settings, and is left unchanged. What it has learnt is not used. None tunes plain Naive
        Bayes. The default model is fitted five times, without one fold each. Plain Naive Bayes is counted
        once, is calibrated whatever its `calibrate`, and gets no correction whatever its `refine`.
    n_jobs : int, default=None
        The number of threads. None is the classifier's `n_jobs`, or else every usable core.

    Returns
    -------
    AuditReport
        It has `suspects`, `probability`, `suggested`, `accuracy` and `conflicts`.

    Examples
    --------
    >>> import fastnb
    >>> things = ["film", "cast", "plot", "score", "script", "ending"]
    >>> texts = [f"{word} {thing}" for word in ("good", "dull") for thing in things] + ["good acting"]
    >>> report = fastnb.audit(texts, ["pos"] * 6 + ["neg"] * 7)
    >>> row = report.suspects[0]
    >>> texts[row], str(report.suggested[row])
    ('good acting', 'pos')
    """
    check_n_jobs(n_jobs)
    start, plan = _plan_audit(classifier)
    plan = plan if n_jobs is None else plan._replace(n_jobs=n_jobs)
    encoded = encode_labels(labels)
    with ExitStack() as cleanup:
        corpus = LabelledTexts.from_batches(attach_labels(document_batches(texts), encoded, None), cleanup)
        found = new_auditor(start, corpus, plan).verdicts()
    suggested, conflicts = encoded.classes.take(found.suggested), conflicting_rows(found.conflicts)
    return AuditReport(found.suspects, found.probability, suggested, found.accuracy, conflicts)


def _plan_audit(classifier: "TextClassifier | TextClassifierCV | None") -> tuple[FullTextModel, Plan]:
    """Return the untrained model and the training plan that a classifier's settings give."""
    if classifier is None:  # scikit-learn is then never loaded
        return TextModel.untrained({}), Plan(scoring=SCORING)
    from sklearn.base import clone

    from fastnb.estimators._text_classifier import TextClassifier
    from fastnb.estimators._text_classifier_cv import TextClassifierCV

    # Clones, because drawing a seed would change the classifier's own generator.
    if isinstance(classifier, TextClassifierCV):
        if not classifier.__sklearn_is_fitted__():
            return clone(classifier)._plan_training()
        classifier = classifier.best_estimator_
    if not isinstance(classifier, TextClassifier):
        raise TypeError(
            f"`classifier` must be a TextClassifier, a TextClassifierCV or None, not {classifier!r:.60}."
        )
    return clone(classifier)._build_untrained_model(), Plan(
        classifier.n_jobs, budget_in_bytes(classifier.max_memory)
    )
