"""Finds the words or characters that each occurrence of a term is made of."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

from fastnb._text.alignment.normalized import NormalizedText, Range
from fastnb._text.alignment.words import Words
from fastnb._text.analysis import Analysis

Occurrence = tuple[str, list[Range]]  # a term, and a range of normalised text for each word or character


def find_occurrences(
    analysis: Analysis, normalized: NormalizedText, words: Words, terms: Collection[str]
) -> Iterator[Occurrence]:
    """Yield each occurrence in a text of any of these terms."""
    if analysis.analyzer == "word":
        found = _find_word_ngrams(words, *analysis.ngram_range)
    elif analysis.analyzer == "mixed":
        found = _find_mixed_terms(analysis, normalized.text, words)
    else:
        characters = "".join(replace(analysis, ngram_range=(1, 1)).terms(normalized.original))
        found = _find_character_ngrams(characters, normalized.text, terms)
    return (occurrence for occurrence in found if occurrence[0] in terms)


def _find_word_ngrams(words: Words, min_n: int, max_n: int) -> Iterator[Occurrence]:
    """Yield every n-gram of the tokens."""
    for n in range(min_n, max_n + 1):
        for at in range(len(words.tokens) - n + 1):
            yield " ".join(words.tokens[at : at + n]), [*chain(*words.sources[at : at + n])]


def _find_character_ngrams(characters: str, text: str, terms: Collection[str]) -> Iterator[Occurrence]:
    """Yield the n-grams of the tokenizer's `characters` that are among the terms."""
    sources = _locate_characters(characters, text)
    for n in sorted(set(map(len, terms))):
        for at in range(len(characters) - n + 1):
            if (ngram := characters[at : at + n]) in terms:
                # White space alone goes to the characters on each side of it.
                yield (
                    ngram,
                    [*chain(*sources[at : at + n])] or [*chain(*sources[max(at - 1, 0) : at + n + 1])],
                )


def _find_mixed_terms(analysis: Analysis, text: str, words: Words) -> Iterator[Occurrence]:
    """Yield the mixed analyzer's terms, which it lists as words, word pairs, prefixes and then 4-grams."""
    terms, sources = words.terms, words.sources
    yield from zip(terms, sources, strict=False)
    at = len(sources)
    if sources:  # the first and last pairs have a marker for one of their words
        for left, right in zip([[], *sources], [*sources, []], strict=True):
            yield terms[at], left + right
            at += 1
    for token, source in zip(words.tokens, sources, strict=True):
        if at < len(terms) and terms[at].endswith("-") and token.startswith(terms[at][:-1]):
            yield terms[at], source
            at += 1
    if not (ngrams := terms[at:]):
        return
    characters = ngrams[0][1:-2] + "".join(ngram[-2] for ngram in ngrams)  # without their brackets
    if analysis.stop_words is None and analysis.stemmer is None and analysis.tokenizer is None:
        by_character = _locate_characters(characters, text)
    else:  # the n-grams are of the tokens that remain, which are normalised once more
        tokens = [analysis.tables.normalize(token) + " " for token in words.tokens]
        owners = [source for token, source in zip(tokens, sources, strict=True) for _ in token]
        by_character = [
            owners[own[0][0]] if own else [] for own in _locate_characters(characters, "".join(tokens))
        ]
    for start, ngram in enumerate(ngrams):
        yield ngram, [*chain(*by_character[start : start + len(ngram) - 2])]


def _locate_characters(characters: str, text: str) -> list[list[Range]]:
    """Return each character's range in a text that differs only in its white space, which gets no range."""
    sources: list[list[Range]] = []
    end = 0
    for character in characters:
        start = -1 if character.isspace() else text.find(character, end)
        sources.append([(start, start + 1)] if start >= 0 else [])
        end = max(end, start + 1)
    return sources
