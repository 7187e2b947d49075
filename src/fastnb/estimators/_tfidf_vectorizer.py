"""scikit-learn's `TfidfVectorizer`, with the counting and weighting done natively."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.feature_extraction import text as sklearn_text
from sklearn.utils.validation import check_is_fitted

from fastnb._native.matrix.csr import column_sizes
from fastnb._text.vectorizing import apply_tfidf
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._count_vectorizer import CountVectorizer
from fastnb.estimators._types import SparseMatrix
from fastnb.estimators._vectorizer import DEFAULT_PATTERN

_SKLEARN_IDF = sklearn_text.TfidfVectorizer.idf_


@add_constructor
class TfidfVectorizer(CountVectorizer, sklearn_text.TfidfVectorizer):
    """Turns documents into a sparse matrix of tf-idf weights. A drop-in for scikit-learn's.

    A `tokenizer`, a callable `analyzer` or an unusual `token_pattern` runs in Python.
    Ties under `max_features` go to the term that sorts first.

    Parameters
    ----------
    input, encoding, decode_error
        How a document becomes text. These and the next three groups are as in scikit-learn.
    strip_accents, lowercase, preprocessor, tokenizer, stop_words, token_pattern, ngram_range, analyzer
        How text becomes terms.
    max_df, min_df, max_features, vocabulary
        Which terms get a column.
    binary, dtype
        Whether a term counts once in a document, and the type of the weights: float32 or float64.
    norm : {"l1", "l2"} or None, default="l2"
        The norm that is 1 in each row with any terms.
    use_idf : bool, default=True
        Whether to multiply each column by its `idf_`.
    smooth_idf : bool, default=True
        Whether `idf_` counts one more document, which holds every term.
    sublinear_tf : bool, default=False
        Whether to use 1 + log(count) in place of the count.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each of the n_features terms.
    fixed_vocabulary_ : bool
        Whether `vocabulary` was given.
    idf_ : ndarray of shape (n_features,)
        1 + log(documents / documents with the term), if `use_idf`. You can assign it.

    Examples
    --------
    >>> from fastnb import TfidfVectorizer
    >>> TfidfVectorizer().fit_transform(["red sky", "red sea"]).toarray().round(2).tolist()  # red, sea, sky
    [[0.58, 0.0, 0.81], [0.58, 0.81, 0.0]]
    """

    input: str = "content"
    encoding: str = "utf-8"
    decode_error: str = "strict"
    strip_accents: str | Callable[[str], str] | None = None
    lowercase: bool = True
    preprocessor: Callable[[str], str] | None = None
    tokenizer: Callable[[str], list[str]] | None = None
    stop_words: str | list[str] | None = None
    token_pattern: str | None = DEFAULT_PATTERN
    ngram_range: tuple[int, int] = (1, 1)
    analyzer: str | Callable[..., Iterable[Hashable]] = "word"
    max_df: float = 1.0
    min_df: float = 1
    max_features: int | None = None
    vocabulary: Mapping[str, int] | Iterable[str] | None = None
    binary: bool = False
    dtype: DTypeLike = np.float64
    norm: str | None = "l2"
    use_idf: bool = True
    smooth_idf: bool = True
    sublinear_tf: bool = False
    n_jobs: int | None = None

    _parameter_constraints = sklearn_text.TfidfVectorizer._parameter_constraints

    def fit(self, raw_documents: Iterable[object], y: object = None) -> Self:
        """Learn the vocabulary and `idf_`.

        Parameters
        ----------
        raw_documents : iterable of n_samples documents
        y : ignored

        Returns
        -------
        self
        """
        with self._restore_on_failure():
            self._fit_idf(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[object], y: object = None) -> SparseMatrix:
        """Learn the vocabulary and `idf_`, and return the documents x terms matrix.

        Parameters
        ----------
        raw_documents : iterable of n_samples documents
        y : ignored

        Returns
        -------
        CSR matrix of shape (n_samples, n_features)
        """
        with self._restore_on_failure():
            return self._apply_tfidf(self._fit_idf(raw_documents))

    def transform(self, raw_documents: Iterable[object]) -> SparseMatrix:
        """Return the documents x terms matrix. Terms outside the vocabulary are ignored.

        Parameters
        ----------
        raw_documents : iterable of n_samples documents

        Returns
        -------
        CSR matrix of shape (n_samples, n_features)
        """
        check_is_fitted(self, "_tfidf", msg="The TF-IDF vectorizer is not fitted")
        return self._apply_tfidf(super().transform(raw_documents))

    @property
    def idf_(self) -> np.ndarray:
        """The inverse document frequency of each term."""
        return _SKLEARN_IDF.fget(self)

    @idf_.setter
    def idf_(self, value: np.ndarray) -> None:
        if hasattr(self, "vocabulary_") and self.vocabulary is None:
            _check_idf(value, len(self.vocabulary_))
        with self._restore_on_failure():
            _SKLEARN_IDF.fset(self, value)

    def _fit_idf(self, raw_documents: Iterable[object]) -> SparseMatrix:
        """Learn the vocabulary and the idf weights, and return the matrix of counts.

        The weights are kept where scikit-learn keeps them, since exporters look there.
        """
        self._check_params()
        X = self._fit_counts(raw_documents)
        n_documents, n_terms = X.shape
        if n_documents == 0:
            raise ValueError("There are no documents to learn from.")
        self._tfidf = sklearn_text.TfidfTransformer(
            norm=self.norm, use_idf=self.use_idf, smooth_idf=self.smooth_idf, sublinear_tf=self.sublinear_tf
        )
        self._tfidf.n_features_in_ = n_terms
        if self.use_idf:
            extra = int(self.smooth_idf)
            dtype = np.float32 if X.dtype == np.float32 else np.float64
            document_counts = (column_sizes(X.indices, n_terms) + extra).astype(dtype)
            self._tfidf.idf_ = np.log(dtype(n_documents + extra) / document_counts) + 1
        return X

    def _apply_tfidf(self, X: SparseMatrix) -> SparseMatrix:
        """Convert a matrix of counts to normalised tf-idf values."""
        idf = getattr(self._tfidf, "idf_", None)
        if idf is not None:
            _check_idf(idf, X.shape[1])
            idf = np.ascontiguousarray(idf, np.float64)
        return apply_tfidf(X, self._tfidf.sublinear_tf, idf, self._tfidf.norm, self.n_jobs)


def _check_idf(idf: ArrayLike, n_terms: int) -> None:
    """Raise ValueError unless `idf` has one weight for each term."""
    if np.shape(idf) != (n_terms,):
        raise ValueError(f"idf_ has shape {np.shape(idf)}, but the vocabulary has {n_terms} terms.")
