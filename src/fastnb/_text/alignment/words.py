"""Finds the tokenizer's words in a normalised text."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from fastnb._native.text.documents import Documents
from fastnb._native.text.tokenizer import Tokenizer
from fastnb._text.alignment.normalized import NormalizedText, Range
from fastnb._text.alignment.user_tokens import locate_user_tokens
from fastnb._text.analysis import MAX_WORD_LENGTH, Analysis
from fastnb._text.unicode import JOINERS

NO_LENGTH_LIMIT = 1 << 30
JOINER_CHARACTERS = "".join(map(chr, JOINERS))  # which the tokenizer may drop from the middle of a word


class Words(NamedTuple):
    """The words of a text. All ranges are of its normalised characters."""

    shown: list[Range]  # what a reader sees as words, with those that the model ignores
    tokens: list[str]  # what the model makes its terms from, after stop words and stemming
    sources: list[list[Range]]  # where each token came from
    terms: list[str]  # all that the model's tokenizer returns, for the mixed analyzer only


def find_words(analysis: Analysis, normalized: NormalizedText) -> Words:
    """Return the words of a text, and the tokens that the analysis makes of them."""
    (documents,) = replace(analysis, tokenizer=None).batches([normalized.original])
    # The mixed analyzer's words never overlap, even in a script without spaces.
    words = _split_words(analysis, documents, "mixed", 1, NO_LENGTH_LIMIT)
    shown = list(_locate_in_order(words, normalized.text))
    if analysis.analyzer not in ("word", "mixed"):
        return Words(shown, [], [], [])
    if analysis.tokenizer is None:
        tokens, sources = _locate_own_tokens(analysis, documents, normalized.text, words, shown)
    else:
        tokens = list(analysis.tokenizer(normalized.text))
        sources, whole_tokens = locate_user_tokens(tokens, normalized.text, analysis.tokenizer, shown)
        documents, shown = _batch_tokens(tokens), shown + whole_tokens
    word_filter = replace(analysis, analyzer="word", ngram_range=(1, 1)).new_tokenizer()
    filter_token = cache(lambda token: word_filter.terms(_batch_tokens([token])))
    return Words(
        shown,
        [kept for token in tokens for kept in filter_token(token)],
        [source for token, source in zip(tokens, sources, strict=True) if filter_token(token)],
        analysis.new_tokenizer().terms(documents) if analysis.analyzer == "mixed" else [],
    )


def _batch_tokens(tokens: list[str]) -> Documents:
    """Return a batch of one document that is already split into these tokens."""
    documents = Documents()
    documents.add_tokens([tokens], MAX_WORD_LENGTH)
    return documents


def _split_words(
    analysis: Analysis, documents: Documents, analyzer: str, min_length: int, max_length: int
) -> list[str]:
    """Return the words of the built-in tokenizer, before stop words and stemming."""
    settings = (analyzer, (1, 1), analysis.lowercase, min_length, max_length)
    terms = Tokenizer(analysis.tables, *settings, None, symbols=analysis.symbols).terms(documents)
    return list(takewhile(lambda term: " " not in term, terms))  # a mixed analyzer's next term has a space


def _locate_in_order(words: list[str], text: str) -> Iterator[Range]:
    """Yield the range of each word, given all the words of the text in order."""
    end = 0
    for word in words:
        start = text.find(word[0], end)
        if text.startswith(word, start):
            end = start + len(word)
        else:
            end = start
            for character in word:
                end = text.find(character, end) + 1
        yield start, end


def _locate_own_tokens(
    analysis: Analysis, documents: Documents, text: str, words: list[str], places: list[Range]
) -> tuple[list[str], list[list[Range]]]:
    """Return the built-in tokenizer's tokens and the range of each, given all words and their `places`.

    A token is a word that is long enough, or two neighbouring letters of a script without spaces.
    """
    tokens = _split_words(analysis, documents, analysis.analyzer, analysis.min_length, MAX_WORD_LENGTH)
    kept = {token[:MAX_WORD_LENGTH] for token in tokens}
    sources, at, follows_pair = [], 0, False
    for token in _split_words(analysis, documents, analysis.analyzer, 1, NO_LENGTH_LIMIT):
        if follows_pair and token == words[at - 1] + words[at]:
            at -= not text[places[at - 1][1] : places[at][0]].strip(JOINER_CHARACTERS)  # the pairs overlap
        follows_pair = token != words[at]
        if token[:MAX_WORD_LENGTH] in kept:
            sources.append([(places[at][0], places[at + follows_pair][1])])
        at += 1 + follows_pair
    return tokens, sources
