"""The vectorizers, under the path that scikit-learn has them at."""

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer

from fastnb.estimators._count_vectorizer import CountVectorizer
from fastnb.estimators._hashing_vectorizer import HashingVectorizer
from fastnb.estimators._tfidf_vectorizer import TfidfVectorizer

# The two of scikit-learn's own are here so that a program's import line needs only its first word changed.
__all__ = [
    "ENGLISH_STOP_WORDS",
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
]
