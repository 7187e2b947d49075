"""scikit-learn's `CountVectorizer`, with the counting done natively."""

import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral

import numpy as np
from numpy.typing import DTypeLike
from sklearn.feature_extraction import text as sklearn_text

from fastnb._base.csr import CsrMatrix
from fastnb._models.text.pruning import most_frequent
from fastnb._native.matrix.csr import column_sizes
from fastnb._native.text.reader import TextReader
from fastnb._native.text.vocabulary import Vocabulary
from fastnb._text.terms import Terms
from fastnb._text.vectorizing import count_terms
from fastnb._text.vocabularies import WatchedVocabulary
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._types import SparseMatrix
from fastnb.estimators._vectorizer import (
    DEFAULT_PATTERN,
    Vectorizer,
    prepare_documents,
    refuse_non_documents,
)


@add_constructor
class CountVectorizer(Vectorizer, sklearn_text.CountVectorizer):
    """Turns documents into a sparse matrix of counts. A drop-in for scikit-learn's, with the same arguments.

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
        What the matrix holds.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each of the n_features terms.
    fixed_vocabulary_ : bool
        Whether `vocabulary` was given.

    Examples
    --------
    >>> from fastnb import CountVectorizer
    >>> CountVectorizer().fit_transform(["to be or not to be"]).toarray().tolist()  # be, not, or, to
    [[2, 1, 1, 2]]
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
    dtype: DTypeLike = np.int64
    n_jobs: int | None = None

    def fit_transform(self, raw_documents: Iterable[object], y: object = None) -> SparseMatrix:
        """Learn the vocabulary, and return the documents x terms matrix.

        Parameters
        ----------
        raw_documents : iterable of n_samples documents
        y : ignored

        Returns
        -------
        CSR matrix of shape (n_samples, n_features)
        """
        with self._restore_on_failure():
            return self._fit_counts(raw_documents)

    def transform(self, raw_documents: Iterable[object]) -> SparseMatrix:
        """Return the documents x terms matrix. Terms outside the vocabulary are ignored.

        Parameters
        ----------
        raw_documents : iterable of n_samples documents

        Returns
        -------
        CSR matrix of shape (n_samples, n_features)
        """
        refuse_non_documents(raw_documents)
        with self._restore_on_failure():
            self._check_vocabulary()
            return self._count_terms(raw_documents, self.vocabulary_)[1]

    def _fit_counts(self, raw_documents: Iterable[object]) -> SparseMatrix:
        """Check the arguments, learn and prune the vocabulary, and return the matrix of counts."""
        self._validate_params()
        refuse_non_documents(raw_documents)
        self._validate_ngram_range()
        self._warn_for_unused_params()
        if self.vocabulary is not None:
            return self._fit_given_vocabulary(raw_documents)
        terms, X = self._count_terms(raw_documents, None)
        if not terms:
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        kept = self._kept_columns(X)
        if len(kept) < len(terms):
            terms, X = [terms[column] for column in kept.tolist()], X[:, kept]
        self.vocabulary_ = WatchedVocabulary(zip(terms, range(len(terms)), strict=True))
        self.fixed_vocabulary_ = False
        return X

    def _fit_given_vocabulary(self, raw_documents: Iterable[object]) -> SparseMatrix:
        """Adopt the `vocabulary` argument, and return the matrix of counts of its terms."""
        self._validate_vocabulary()
        self.vocabulary_ = WatchedVocabulary(self.vocabulary_)
        words = (term for term in self.vocabulary_ if isinstance(term, str))
        if self.lowercase and any(word != word.lower() for word in words):
            warnings.warn(
                "Upper case characters found in vocabulary while 'lowercase' is True. "
                "These entries will not be matched with any documents",
                stacklevel=2,
            )
        return self._count_terms(raw_documents, self.vocabulary_)[1]

    def _kept_columns(self, X: SparseMatrix) -> np.ndarray:
        """Return the columns of the terms that pass `min_df`, `max_df` and `max_features`."""
        n_documents, n_terms = X.shape
        low, high = (
            int(df) if isinstance(df, Integral) else df * n_documents for df in (self.min_df, self.max_df)
        )
        if high < low:
            raise ValueError("max_df corresponds to < documents than min_df")
        kept = np.ones(n_terms, bool)
        if low > 1 or high < n_documents:
            document_counts = column_sizes(X.indices, n_terms)
            kept = (low <= document_counts) & (document_counts <= high)
        if self.max_features is not None:
            totals = np.bincount(X.indices, np.asarray(X.data, np.float64), n_terms)
            kept = most_frequent(totals, kept, self.max_features)
        if not kept.any():
            raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
        return np.flatnonzero(kept)

    def _count_terms(
        self, raw_documents: Iterable[object], vocabulary: dict[str, int] | None
    ) -> tuple[list[str], SparseMatrix]:
        """Count the documents' terms, and return the new terms (if `vocabulary` is None) and the matrix."""
        analyze = self.build_analyzer()  # also checks the stop words, as scikit-learn does
        index = (
            self._index_vocabulary(vocabulary)
            if vocabulary is not None and self._can_tokenize_natively()
            else None
        )
        if self._can_tokenize_natively() and (vocabulary is None or index is not None):
            packed, counts = count_terms(
                self._batch_documents(raw_documents),
                lambda: TextReader(self._build_tokenizer(), index, "count"),
                None if vocabulary is None else len(vocabulary),
                self.dtype,
                self.n_jobs,
            )
            terms = [] if packed is None else packed.to_list()
        else:
            counters = prepare_documents(raw_documents, lambda document: Counter(iter(analyze(document))))
            terms, counts = _count_in_python(counters, vocabulary)
        return terms, self._build_matrix(counts)

    def _index_vocabulary(self, vocabulary: dict[str, int]) -> Vocabulary | None:
        """Return a cached native index of the vocabulary, or None unless it is strings numbered from 0."""
        source, built_for, index = vars(self).get("_indexed", (None, None, None))
        wanted = getattr(vocabulary, "n_changes", None), len(vocabulary), self._tokenizer_settings()
        if source is not vocabulary or built_for != wanted:
            terms = sorted(vocabulary, key=vocabulary.__getitem__)
            is_plain = all(isinstance(term, str) and vocabulary[term] == n for n, term in enumerate(terms))
            index = None
            if is_plain:
                packed = Terms.of(terms)
                index = self._build_tokenizer().index(packed.text, packed.offsets)
            self._indexed = vocabulary, wanted, index
        return index

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "_indexed"}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if type(state.get("vocabulary_")) is dict:
            self.vocabulary_ = WatchedVocabulary(self.vocabulary_)


def _count_in_python(
    counters: Iterable[Counter[str]], vocabulary: dict[str, int] | None
) -> tuple[list[str], CsrMatrix]:
    """Turn each document's term counts into a CSR matrix, with the sorted terms if there is no vocabulary."""
    columns = {} if vocabulary is None else vocabulary
    ids, values, indptr = [], [], [0]
    for counter in counters:
        for feature, count in counter.items():
            column = columns.setdefault(feature, len(columns)) if vocabulary is None else columns.get(feature)
            if column is not None:
                ids.append(column)
                values.append(count)
        indptr.append(len(ids))
    indices = np.array(ids, np.int64)
    terms = sorted(columns) if vocabulary is None else []
    if terms:
        indices = np.argsort([columns[term] for term in terms])[indices]
    order = np.lexsort((indices, np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))))
    return terms, CsrMatrix(np.array(indptr), indices[order], np.array(values, np.int64)[order], len(columns))
