"""The base of the vectorizers: scikit-learn's analysis of text, done natively where possible."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.feature_extraction.text import _VectorizerMixin

from fastnb._base.columns import check_one_column, is_record_stream, read_column_chunks, refuse_lazy_frame
from fastnb._base.csr import CsrMatrix
from fastnb._native.text.documents import Documents
from fastnb._native.text.tokenizer import Tokenizer
from fastnb._native.text.word_filter import WordFilter
from fastnb._text.documents import document_batches
from fastnb._text.terms import Terms
from fastnb._text.unicode import python_tables
from fastnb.estimators._types import SparseMatrix

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
MIN_LENGTHS = {DEFAULT_PATTERN: 2, r"\b\w\w+\b": 2, r"(?u)\b\w+\b": 1, r"\b\w+\b": 1, r"\w+": 1}
ANALYSIS_HOOKS = ("build_analyzer", "build_tokenizer", "_word_ngrams", "_char_ngrams", "_char_wb_ngrams")


class Vectorizer(_VectorizerMixin):
    """A mixin that tokenizes natively. It goes before scikit-learn's class among a vectorizer's bases."""

    def _can_tokenize_natively(self) -> bool:
        """Tell whether the native tokenizer gives scikit-learn's terms under these settings."""
        if callable(self.analyzer) or self.ngram_range[0] < 1 or self._overrides_any(*ANALYSIS_HOOKS):
            return False
        return self.analyzer != "word" or (self.tokenizer is None and self.token_pattern in MIN_LENGTHS)

    def _overrides_any(self, *names: str) -> bool:
        """Tell whether a subclass or the instance replaces any of these scikit-learn methods."""
        return any(
            name in vars(self) or getattr(type(self), name) is not getattr(_VectorizerMixin, name)
            for name in names
        )

    def _lowercases_natively(self) -> bool:
        """Tell whether lowercasing is the only preprocessing, so that the kernel can do it."""
        hooked = self.preprocessor is not None or self._overrides_any("build_preprocessor", "decode")
        return self.lowercase and self.input == "content" and not hooked and self.strip_accents is None

    def _batch_documents(self, raw_documents: Iterable[object]) -> Iterable[Documents]:
        """Decode and preprocess the documents, and return them in batches for the native tokenizer."""
        preprocess = self.build_preprocessor()

        def preprocess_document(document: object) -> str:
            """Decode and preprocess one document, and check that the result is a string."""
            text = preprocess(self.decode(document))
            if not isinstance(text, str):
                raise TypeError(f"A document must be a str or bytes, not {type(text).__name__}.")
            return text

        return document_batches(
            prepare_documents(raw_documents, preprocess_document, self._lowercases_natively())
        )

    def _tokenizer_settings(self) -> tuple[str, tuple[int, int], bool, int, frozenset[object]]:
        """Return all the settings that the native tokenizer depends on."""
        stop_words = self.get_stop_words() if self.analyzer == "word" else None
        return (
            str(self.analyzer),
            tuple(self.ngram_range),
            self._lowercases_natively(),
            MIN_LENGTHS.get(self.token_pattern or "", 1),
            frozenset(stop_words or ()),
        )

    def _build_tokenizer(self) -> Tokenizer:
        """Build a native tokenizer with this vectorizer's settings."""
        analyzer, ngram_range, lowercase, min_length, stop_words = self._tokenizer_settings()
        words = [word for word in stop_words if isinstance(word, str)]
        word_filter = WordFilter(Terms.of(words).to_vocabulary(), None) if words else None
        return Tokenizer(
            python_tables(lowercase), analyzer, ngram_range, lowercase, min_length, sys.maxsize, word_filter
        )

    def _build_matrix(self, counts: CsrMatrix) -> SparseMatrix:
        """Build the sparse matrix that `binary`, `dtype` and scikit-learn's configuration ask for."""
        indptr, indices, data, n_features = counts
        if self.binary or np.dtype(self.dtype) == bool:  # truth values of opposite signs do not cancel
            data.fill(1)
        index_type = np.int32 if len(data) < 2**31 else np.int64
        indices, indptr = np.asarray(indices, index_type), np.asarray(indptr, index_type)
        wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
        container = sparse.csr_array if wants_array else sparse.csr_matrix
        return container((data, indices, indptr), shape=(len(indptr) - 1, n_features), dtype=self.dtype)

    @contextmanager
    def _restore_on_failure(self) -> Iterator[None]:
        """Restore this vectorizer's attributes if the block raises an exception."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


def _kernel_can_lowercase(text: str) -> bool:
    """Tell whether the kernel, which maps one character to one, lowercases this text as Python does.

    The lower case of Σ depends on its neighbours, and that of İ is two characters.
    """
    return text.isascii() or not ("Σ" in text or "İ" in text)


def refuse_non_documents(raw_documents: Iterable[object]) -> None:
    """Raise ValueError if a single string or a data frame was passed in place of documents."""
    if isinstance(raw_documents, str):
        raise ValueError("Iterable over raw text documents expected, string object received.")
    refuse_lazy_frame(raw_documents)
    if hasattr(raw_documents, "columns") and not is_record_stream(raw_documents):
        raise ValueError("Expected one column of documents, but got a data frame. Pass frame['text'].")


def prepare_documents(
    documents: Iterable[object], prepare: Callable[[object], object], kernel_lowercases: bool = False
) -> Iterator[Any]:
    """Yield `prepare(document)` for each document, except those that the kernel can take as they are.

    A user's hook may accept any object, so a non-document is refused only once `prepare` fails on it.
    """
    if is_record_stream(documents):
        check_one_column(documents, "documents")
        documents = chain.from_iterable(chunk.to_pylist() for chunk in read_column_chunks(documents))
    for number, document in enumerate(documents):
        try:
            is_ready = kernel_lowercases and type(document) is str and _kernel_can_lowercase(document)
            yield document if is_ready else prepare(document)
        except (AttributeError, TypeError, ValueError) as error:
            is_nan = document is np.nan  # for which scikit-learn raises ValueError
            if isinstance(document, str | bytes) or (isinstance(error, ValueError) and not is_nan):
                raise
            message = f"Document {number} is {document!r:.60}, which cannot be read as text: {error}"
            raise (ValueError if is_nan else TypeError)(message) from error
