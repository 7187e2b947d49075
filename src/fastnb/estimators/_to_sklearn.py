"""Turns the drop-in estimators into scikit-learn's own."""

import copy
from collections.abc import Callable, Iterator
from typing import NoReturn

import numpy as np
from sklearn import naive_bayes
from sklearn.base import BaseEstimator
from sklearn.feature_extraction import text
from sklearn.utils.validation import check_is_fitted

from fastnb.estimators._base import INPUT_ATTRIBUTES, Classifier
from fastnb.estimators._bernoulli import BernoulliNB
from fastnb.estimators._categorical import CategoricalNB
from fastnb.estimators._complement import ComplementNB
from fastnb.estimators._count_vectorizer import CountVectorizer
from fastnb.estimators._gaussian import GaussianNB
from fastnb.estimators._hashing_vectorizer import HashingVectorizer
from fastnb.estimators._multinomial import MultinomialNB
from fastnb.estimators._tfidf_vectorizer import TfidfVectorizer
from fastnb.estimators._vectorizer import ANALYSIS_HOOKS, Vectorizer

Attributes = dict[str, object]


def to_sklearn(estimator: BaseEstimator) -> BaseEstimator:
    """A fitted copy that is made of scikit-learn's classes, and gives the same answers.

    What scikit-learn has no argument for, such as `smoothing`, is carried in the fitted attributes, so
    training the copy again loses it. What its formulas cannot express raises ValueError.

    Parameters
    ----------
    estimator : fitted estimator
        A classifier or vectorizer that scikit-learn has too, or a pipeline or other scikit-learn
        meta-estimator that holds some. It is not changed.

    Returns
    -------
    estimator

    Notes
    -----
    These cannot be converted: `rule="bayes"` in `MultinomialNB` and `GaussianNB`, `handle_unknown="ignore"`,
    a probability or variance of zero, your own subclasses, and the classes that scikit-learn lacks. The copy
    takes only the input that scikit-learn takes, so its `GaussianNB` refuses sparse matrices.

    If you export the copy to ONNX, compare its answers on your texts: ONNX scores in float32 and has its own
    tokenizer.

    Examples
    --------
    >>> from fastnb import MultinomialNB, to_sklearn
    >>> model = to_sklearn(MultinomialNB().fit([[3, 0], [0, 1]], ["a", "b"]))
    >>> type(model).__module__, model.predict([[1, 0]]).tolist()
    ('sklearn.naive_bayes', ['a'])
    """
    parts = list(_find_convertible_parts(estimator, set()))
    converted = {id(model): _convert_estimator(model) for model in parts if not np.ma.isMaskedArray(model)}
    check_is_fitted(estimator)
    # A search's results hold its candidates in masked arrays, which would copy their items afresh.
    for array in filter(np.ma.isMaskedArray, parts):
        converted[id(array)] = np.ma.array(copy.deepcopy(array.data, converted), mask=array.mask.copy())
    return copy.deepcopy(
        estimator, converted
    )  # which takes the converted parts for copies that it has already made


def _find_convertible_parts(value: object, seen: set[int]) -> Iterator[BaseEstimator | np.ma.MaskedArray]:
    """Yield the fastnb estimators and the masked object arrays that are nested in a value."""
    if isinstance(value, Classifier | Vectorizer) or (
        isinstance(value, np.ma.MaskedArray) and value.dtype == object
    ):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_convertible_parts(item, seen)
    elif id(value) not in seen and (isinstance(value, BaseEstimator) or _is_sklearn_object(value)):
        seen.add(id(value))
        yield from _find_convertible_parts(getattr(value, "__dict__", None), seen)


def _is_sklearn_object(value: object) -> bool:
    """Tell whether the value's class is defined by scikit-learn."""
    return type(value).__module__.startswith("sklearn.")


def _convert_estimator(model: BaseEstimator) -> BaseEstimator:
    """Build the scikit-learn estimator that equals a fastnb one, which may be unfitted."""
    if type(model) not in CONVERSIONS:
        raise ValueError(
            f"scikit-learn has no equivalent of {type(model).__name__}. These convert, but not their "
            f"subclasses: {', '.join(kind.__name__ for kind in CONVERSIONS)}."
        )
    kind, fitted_attributes = CONVERSIONS[type(model)]
    equivalent = kind(**copy.deepcopy({name: getattr(model, name) for name in kind._get_param_names()}))
    if isinstance(model, Vectorizer) or model.__sklearn_is_fitted__():
        vars(equivalent).update(copy.deepcopy(fitted_attributes(model)))
    return equivalent


def _refuse_conversion(model: BaseEstimator, reason: str) -> NoReturn:
    """Raise ValueError to say why scikit-learn's class cannot give this model's answers."""
    raise ValueError(f"scikit-learn's {type(model).__name__} cannot give this model's answers: {reason}.")


def _fitted_attributes(model: BaseEstimator, *names: str) -> Attributes:
    """Return the common fitted attributes of an estimator, and those of `names` that it has."""
    every = "classes_", "class_count_", *INPUT_ATTRIBUTES, *names
    return {name: getattr(model, name) for name in every if hasattr(model, name)}


def _check_finite_logs(model: BaseEstimator, logs: np.ndarray) -> None:
    """Raise ValueError if a log probability is infinite, since scikit-learn would give NaN."""
    if not np.isfinite(logs).all():
        _refuse_conversion(
            model, "a probability is 0, from which it makes NaN. Change `alpha`, `smoothing` or `rule`"
        )


def _export_counts(model: MultinomialNB | BernoulliNB | ComplementNB) -> Attributes:
    """Return the fitted attributes for scikit-learn's count models, or raise if it would differ."""
    _check_finite_logs(model, model.feature_log_prob_)
    return _fitted_attributes(
        model, "class_log_prior_", "feature_count_", "feature_log_prob_", "feature_all_"
    )


def _export_multinomial(model: MultinomialNB) -> Attributes:
    """Return the fitted attributes for scikit-learn's MultinomialNB, or raise if it would differ."""
    if model._fitted_model().rule == "bayes":
        _refuse_conversion(model, "under `rule='bayes'` the scores are not linear")
    return _export_counts(model)


def _export_bernoulli(model: BernoulliNB) -> Attributes:
    """Return the fitted attributes for scikit-learn's BernoulliNB, or raise if it would differ."""
    with np.errstate(divide="ignore"):
        _check_finite_logs(model, np.log(1 - np.exp(model.feature_log_prob_)))  # of absence
    return _export_counts(model)


def _export_categorical(model: CategoricalNB) -> Attributes:
    """Return the fitted attributes for scikit-learn's CategoricalNB, or raise if it would differ."""
    if model.handle_unknown == "ignore":
        _refuse_conversion(
            model, "it has no `handle_unknown='ignore'`. Set 'error', and use `min_categories`"
        )
    _check_finite_logs(model, np.hstack(model.feature_log_prob_))
    return _fitted_attributes(
        model, "class_log_prior_", "category_count_", "feature_log_prob_", "n_categories_"
    )


def _export_gaussian(model: GaussianNB) -> Attributes:
    """Return the fitted attributes for scikit-learn's GaussianNB, or raise if it would differ."""
    if model._fitted_model().rule == "bayes":
        _refuse_conversion(model, "under `rule='bayes'` the densities are not normal")
    has_rows = model.class_count_ > 0
    if not model.var_[has_rows].all():
        _refuse_conversion(
            model, "a constant feature has no variance. Drop it, or use `var_smoothing` and `rule='mean'`"
        )
    # A class with no rows is impossible whatever its prior, and any variance will do for it.
    return _fitted_attributes(model, "theta_", "epsilon_") | {
        "class_prior_": model.class_prior_ * has_rows,
        "var_": np.where(model.var_ > 0, model.var_, 1),
    }


def _export_vectorizer(model: Vectorizer) -> Attributes:
    """Return the fitted attributes and replaced methods to copy to scikit-learn's vectorizer."""
    # A method that was replaced on the instance goes along, as it would in a copy.
    names = "vocabulary_", "fixed_vocabulary_", "_tfidf", "build_preprocessor", "decode", *ANALYSIS_HOOKS
    return {name: vars(model)[name] for name in names if name in vars(model)}


CONVERSIONS: dict[type, tuple[type[BaseEstimator], Callable[..., Attributes]]] = {
    MultinomialNB: (naive_bayes.MultinomialNB, _export_multinomial),
    BernoulliNB: (naive_bayes.BernoulliNB, _export_bernoulli),
    ComplementNB: (naive_bayes.ComplementNB, _export_counts),
    CategoricalNB: (naive_bayes.CategoricalNB, _export_categorical),
    GaussianNB: (naive_bayes.GaussianNB, _export_gaussian),
    CountVectorizer: (text.CountVectorizer, _export_vectorizer),
    TfidfVectorizer: (text.TfidfVectorizer, _export_vectorizer),
    HashingVectorizer: (text.HashingVectorizer, _export_vectorizer),
}
