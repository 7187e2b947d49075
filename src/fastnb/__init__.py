"""Fast, exact Naive Bayes for text and sparse matrices."""

from importlib import import_module
from typing import TYPE_CHECKING

from fastnb import estimators
from fastnb._version import __version__ as __version__

if TYPE_CHECKING:
    from fastnb import bayes as bayes
    from fastnb import feature_extraction as feature_extraction
    from fastnb import naive_bayes as naive_bayes
    from fastnb import smoothing as smoothing
    from fastnb.estimators._audit import audit as audit
    from fastnb.estimators._bernoulli import BernoulliNB as BernoulliNB
    from fastnb.estimators._categorical import CategoricalNB as CategoricalNB
    from fastnb.estimators._complement import ComplementNB as ComplementNB
    from fastnb.estimators._count_vectorizer import CountVectorizer as CountVectorizer
    from fastnb.estimators._evaluate import evaluate as evaluate
    from fastnb.estimators._files import evaluate_files as evaluate_files
    from fastnb.estimators._files import filter_files as filter_files
    from fastnb.estimators._files import predict_files as predict_files
    from fastnb.estimators._gaussian import GaussianNB as GaussianNB
    from fastnb.estimators._hashing_vectorizer import HashingVectorizer as HashingVectorizer
    from fastnb.estimators._loading import load as load
    from fastnb.estimators._mixed import MixedNB as MixedNB
    from fastnb.estimators._mixed_cv import MixedNBCV as MixedNBCV
    from fastnb.estimators._multi_label import MultiLabelTextClassifier as MultiLabelTextClassifier
    from fastnb.estimators._multinomial import MultinomialNB as MultinomialNB
    from fastnb.estimators._poisson import PoissonNB as PoissonNB
    from fastnb.estimators._predictor import Predictor as Predictor
    from fastnb.estimators._text_classifier import TextClassifier as TextClassifier
    from fastnb.estimators._text_classifier_cv import TextClassifierCV as TextClassifierCV
    from fastnb.estimators._tfidf_vectorizer import TfidfVectorizer as TfidfVectorizer
    from fastnb.estimators._to_sklearn import to_sklearn as to_sklearn
    from fastnb.estimators._training_files import train_files as train_files
    from fastnb.estimators._training_files import validate_files as validate_files


_PACKAGES = ("bayes", "feature_extraction", "naive_bayes", "smoothing")
__all__ = [*estimators.MODULE_BY_NAME, *_PACKAGES]


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that importing fastnb stays quick."""
    if name in _PACKAGES:
        return import_module(f"fastnb.{name}")
    if name not in estimators.MODULE_BY_NAME:
        raise AttributeError(f"module 'fastnb' has no attribute {name!r}")
    value = globals()[name] = estimators.import_public_name(name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
