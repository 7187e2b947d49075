"""Holds the settings by which `TextClassifier` turns a document into terms."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from fastnb._base.checks import check_choice, check_flag, check_whole
from fastnb._base.immutable import RECORDED, Immutable, cached
from fastnb._base.threads import split_evenly
from fastnb._native.text.documents import Documents
from fastnb._native.text.reader import WEIGHTINGS, TextReader
from fastnb._native.text.tokenizer import ANALYZERS, Tokenizer
from fastnb._native.text.unicode import CharacterTables
from fastnb._native.text.vocabulary import TermIndex, Vocabulary
from fastnb._native.text.word_filter import WordFilter
from fastnb._text.documents import document_batches
from fastnb._text.stemming import SampleStems, check_sample_stems, sample_stems, snowball_stemmer
from fastnb._text.terms import Terms
from fastnb._text.unicode import normalizing_tables

MAX_WORD_LENGTH = 256
MAX_NGRAM = 32
CALLABLE_BATCH = 4096  # documents that a user's tokenizer splits at a time


@dataclass(frozen=True)
class Analysis(Immutable):
    """The settings for tokenizing and weighting text. Two models' counts add only if these are equal."""

    weighting: str = "count"
    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    min_length: int = 2
    stop_words: Collection[str] | None = None  # a sorted tuple once checked
    stemmer: str | Callable[[str], str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    symbols: bool = False
    # These two have the values of releases before 0.3.0, whose pickles lack them. See `for_new_model`.
    folds_dotted_i: bool = field(default=False, compare=False, metadata=RECORDED)
    sample_stems: SampleStems = field(default=(), compare=False, metadata=RECORDED)

    def __post_init__(self) -> None:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("analyzer", self.analyzer, ANALYZERS)
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise ValueError(f"tokenizer must be None or a callable, not {self.tokenizer!r}.")
        has_words = self.analyzer in ("word", "mixed")
        for name in ("stop_words", "stemmer", "tokenizer"):
            if not has_words and getattr(self, name) is not None:
                raise ValueError(f"{name} needs analyzer='word', not {self.analyzer!r}.")
        if check_flag("symbols", self.symbols) and (not has_words or self.tokenizer is not None):
            raise ValueError(
                "symbols needs analyzer='word' and no tokenizer. The others keep symbols anyway."
            )
        vars(self).update(
            symbols=bool(self.symbols),
            ngram_range=_check_ngram_range(self.ngram_range),
            lowercase=check_flag("lowercase", self.lowercase),
            min_length=check_whole("min_length", self.min_length, 1, MAX_WORD_LENGTH),
            stop_words=_check_stop_words(self.stop_words),
        )
        if self.analyzer == "mixed" and self.ngram_range != (1, 1):
            raise ValueError("analyzer='mixed' has its own n-grams. Use `ngram_range` with analyzer='word'.")
        check_flag("folds_dotted_i", self.folds_dotted_i)
        if not (self.stemmer is None or callable(self.stemmer)):
            check_sample_stems(self.stemmer, self.sample_stems)

    def for_new_model(self) -> Self:
        """Return these settings with today's case folding, and a record of how the stemmer behaves."""
        stems = sample_stems(self.stemmer) if isinstance(self.stemmer, str) else ()
        return replace(self, folds_dotted_i=True, sample_stems=stems)

    def batches(self, texts: Iterable[object]) -> Iterable[Documents]:
        """Return any collection of texts as batches of documents that are ready for a reader."""
        return self.pretokenize(document_batches(texts))

    def pretokenize(self, batches: Iterable[Documents]) -> Iterable[Documents]:
        """Return the batches split into words by the user's tokenizer, or unchanged if there is none."""
        return batches if self.tokenizer is None else self._apply_tokenizer(self.tokenizer, batches)

    def index(self, terms: Terms, frequent: np.ndarray | None = None) -> TermIndex:
        """Build the index in which a reader looks up the ids of these terms.

        A term's id is its position in `terms`. The `frequent` ones may be made quicker to find.
        """
        return self.new_tokenizer().index(terms.text, terms.offsets, frequent)

    def reader(self, index: TermIndex | None, scales: np.ndarray | None = None) -> TextReader:
        """Return a reader that turns documents into rows of weighted term counts.

        With no `index`, it learns a vocabulary of its own. `scales` has a factor for each term.
        """
        return TextReader(self.new_tokenizer(), index, self.weighting, scales)

    def terms(self, text: object) -> list[str]:
        """Return the terms that one document is cut into, with repeats."""
        tokenizer = self.new_tokenizer()
        return [term for documents in self.batches([text]) for term in tokenizer.terms(documents)]

    def _apply_tokenizer(
        self, tokenizer: Callable[[str], Iterable[str]], batches: Iterable[Documents]
    ) -> Iterator[Documents]:
        """Normalise each document, split it with the user's tokenizer, and yield batches of the tokens."""
        normalize = self.tables.normalize
        for batch in batches:
            for part in split_evenly(len(batch), CALLABLE_BATCH) or [slice(0, 0)]:
                documents = Documents(batch.first_number + part.start)
                token_lists = (tokenizer(normalize(batch.text(i))) for i in range(part.start, part.stop))
                documents.add_tokens(token_lists, MAX_WORD_LENGTH)
                yield documents

    def new_tokenizer(self) -> Tokenizer:
        """Return a native tokenizer with these settings. Each thread needs its own."""
        word_filter = None
        if self.stop_words is not None or self.stemmer is not None:
            word_filter = WordFilter(self._stop_vocabulary, self._new_stemmer())
        return Tokenizer(
            self.tables,
            self.analyzer,
            self.ngram_range,
            self.lowercase,
            self.min_length,
            MAX_WORD_LENGTH,
            word_filter,
            words_hold_spaces=self.tokenizer is not None or callable(self.stemmer),
            symbols=self.symbols,
        )

    @property
    def tables(self) -> CharacterTables:
        """The Unicode tables that normalise text under these settings."""
        return normalizing_tables(self.lowercase, self.symbols, self.lowercase and self.folds_dotted_i)

    @cached
    def _stop_vocabulary(self) -> Vocabulary | None:
        """A hash table of the normalised stop words, or None if there are none."""
        if self.stop_words is None:
            return None
        return Terms.of(set(map(self.tables.normalize, self.stop_words))).to_vocabulary()

    def _new_stemmer(self) -> Callable[[str], str] | None:
        """Return the function that stems a word, or None if words are not stemmed."""
        if self.stemmer is None or callable(self.stemmer):
            return self.stemmer
        return snowball_stemmer(self.stemmer)


def _check_ngram_range(ngram_range: object) -> tuple[int, int]:
    """Return `ngram_range` as a pair of ints, or raise ValueError if it is not a valid range."""
    if not isinstance(ngram_range, tuple | list) or len(ngram_range) != 2:
        raise ValueError(f"ngram_range must be a pair such as (1, 2), not {ngram_range!r}.")
    low = check_whole("The start of ngram_range", ngram_range[0], 1, MAX_NGRAM)
    return low, check_whole("The end of ngram_range", ngram_range[1], low, MAX_NGRAM)


def _check_stop_words(stop_words: Collection[str] | None) -> tuple[str, ...] | None:
    """Return the stop words, given as a collection or as "english", as a sorted tuple."""
    if stop_words is None:
        return None
    if isinstance(stop_words, str) and stop_words == "english":
        stop_words = Path(__file__).with_name("english_stop_words.txt").read_text("ascii").split()
    is_collection = hasattr(stop_words, "__len__") and not isinstance(stop_words, str)
    if not (is_collection and all(isinstance(word, str) for word in stop_words)):
        raise ValueError(f"stop_words must be None, 'english' or a list of str, not {stop_words!r:.60}.")
    return tuple(sorted(set(map(str, stop_words))))
