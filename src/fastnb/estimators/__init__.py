"""The scikit-learn classes. Import them from `fastnb`."""

from importlib import import_module
from typing import Any

# Imported on first use, because scikit-learn takes a second to load.
MODULE_BY_NAME = {
    "BernoulliNB": "_bernoulli",
    "CategoricalNB": "_categorical",
    "ComplementNB": "_complement",
    "GaussianNB": "_gaussian",
    "MixedNB": "_mixed",
    "MixedNBCV": "_mixed_cv",
    "PoissonNB": "_poisson",
    "CountVectorizer": "_count_vectorizer",
    "HashingVectorizer": "_hashing_vectorizer",
    "TfidfVectorizer": "_tfidf_vectorizer",
    "MultiLabelTextClassifier": "_multi_label",
    "MultinomialNB": "_multinomial",
    "Predictor": "_predictor",
    "TextClassifier": "_text_classifier",
    "TextClassifierCV": "_text_classifier_cv",
    "audit": "_audit",
    "evaluate": "_evaluate",
    "evaluate_files": "_files",
    "filter_files": "_files",
    "predict_files": "_files",
    "load": "_loading",
    "to_sklearn": "_to_sklearn",
    "train_files": "_training_files",
    "validate_files": "_training_files",
}


def import_public_name(name: str) -> Any:
    """Import and return the public class or function of this name."""
    return getattr(import_module(f"fastnb.estimators.{MODULE_BY_NAME[name]}"), name)
