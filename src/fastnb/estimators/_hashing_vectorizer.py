"""scikit-learn's `HashingVectorizer`, with the hashing done natively."""

from collections.abc import Callable, Hashable, Iterable
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike
from sklearn.feature_extraction import text as sklearn_text
from sklearn.utils._param_validation import validate_parameter_constraints

from fastnb._base.csr import CsrMatrix
from fastnb._native.text.hashing import HashingReader
from fastnb._text.vectorizing import apply_tfidf, count_terms
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._types import SparseMatrix
from fastnb.estimators._vectorizer import (
    DEFAULT_PATTERN,
    Vectorizer,
    prepare_documents,
    refuse_non_documents,
)


@add_constructor
class HashingVectorizer(Vectorizer, sklearn_text.HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns documents into a sparse matrix by hashing their terms. A drop-in for scikit-learn's.

    It learns nothing, so `transform` needs no `fit`, and `fit` and `partial_fit` only check the arguments.
    A `tokenizer`, a callable `analyzer` or an unusual `token_pattern` runs in Python.

    Parameters
    ----------
    input, encoding, decode_error
        How a document becomes text. These and the next group are as in scikit-learn.
    strip_accents, lowercase, preprocessor, tokenizer, stop_words, token_pattern, ngram_range, analyzer
        How text becomes terms.
    n_features : int, default=2**20
        The number of columns. A term's column is the magnitude of its signed MurmurHash3, modulo this.
    binary : bool, default=False
        Whether each column that a document's terms reach holds 1, before `norm` applies.
    norm : {"l1", "l2"} or None, default="l2"
        The norm that is 1 in each row that is not all zeros.
    alternate_sign : bool, default=True
        Whether a term with a negative hash counts as -1. `MultinomialNB` needs False.
    dtype : type, default=np.float64
        The type of the matrix. Under a `norm`, integers become float64.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Examples
    --------
    >>> from fastnb import HashingVectorizer
    >>> HashingVectorizer(n_features=4, norm=None).transform(["to be or not to be"]).toarray().tolist()
    [[1.0, 0.0, -2.0, 3.0]]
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
    n_features: int = 2**20
    binary: bool = False
    norm: str | None = "l2"
    alternate_sign: bool = True
    dtype: DTypeLike = np.float64
    n_jobs: int | None = None

    def transform(self, X: Iterable[object]) -> SparseMatrix:
        """Return the documents x columns matrix.

        Parameters
        ----------
        X : iterable of n_samples documents

        Returns
        -------
        CSR matrix of shape (n_samples, n_features)
        """
        # Only these: scikit-learn's `transform` takes what its `fit` refuses, such as a set of stop words.
        checked = {"n_features": self.n_features, "norm": self.norm}
        validate_parameter_constraints(self._parameter_constraints, checked, type(self).__name__)
        refuse_non_documents(X)
        self._validate_ngram_range()
        with self._restore_on_failure():
            counts = self._build_matrix(self._hash_terms(X))
            if counts.shape[0] == 0:
                raise ValueError("Cannot vectorize empty sequence.")
        return counts if self.norm is None else apply_tfidf(counts, False, None, self.norm, self.n_jobs)

    def _hash_terms(self, raw_documents: Iterable[object]) -> CsrMatrix:
        """Hash the documents' terms to columns, and return the counts as a CSR matrix."""
        analyze = self.build_analyzer()  # also checks the stop words, as scikit-learn does
        if self._can_tokenize_natively():
            return count_terms(
                self._batch_documents(raw_documents),
                lambda: HashingReader(self._build_tokenizer(), self.n_features, self.alternate_sign),
                self.n_features,
                self.dtype,
                self.n_jobs,
            )[1]
        # The empty last row is there because scikit-learn's hasher raises StopIteration if it gets none.
        X = self._get_hasher().transform(chain(prepare_documents(raw_documents, analyze), [()]))
        return CsrMatrix(X.indptr[:-1], X.indices, X.data, self.n_features)
