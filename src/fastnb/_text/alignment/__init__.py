"""Shares the weights of a document's terms among the words of the text as it was given.

The native tokenizer keeps no positions, since they would slow every prediction. So this package runs it again
and finds what it returns in the text: `normalized.py` maps normalised characters to the original ones,
`words.py` finds the words among those, and `occurrences.py` finds the words or characters of each term.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from fastnb._scoring.explanation import Span
from fastnb._scoring.weights import add_log_odds
from fastnb._text.alignment.normalized import NormalizedText, Range
from fastnb._text.alignment.occurrences import find_occurrences
from fastnb._text.alignment.words import find_words
from fastnb._text.analysis import Analysis


def share_among_words(analysis: Analysis, text: str, weights: Mapping[str, float]) -> list[Span]:
    """Return (start, end, weight) for each word of the text, given the weights of the text's terms.

    A term's weight is divided equally among its occurrences. That of a word n-gram is then divided equally
    among its words, and that of a character n-gram by the number of characters that it has in each.
    Punctuation gets a span only if a term lies wholly in it. All words share a term that has no place.
    """
    normalized = NormalizedText(text, analysis.tables)
    words = find_words(analysis, normalized)
    layout = _Layout(normalized, words.shown)
    found = [
        (term, layout.find_owners(ranges))
        for term, ranges in find_occurrences(analysis, normalized, words, weights)
    ]
    counts = Counter(term for term, _ in found)
    shares: dict[Range, list[float]] = {word: [] for word in layout.words}
    unplaced = [weight for term, weight in weights.items() if term not in counts]
    for term, owners in found:
        share = weights[term] / counts[term]
        if not owners:
            unplaced.append(share)
        for owner in owners:
            shares.setdefault(owner, []).append(share / len(owners))
    if unplaced:
        shares = shares or {(0, len(text)): []}
        share = add_log_odds(unplaced) / len(shares)
        for own in shares.values():
            own.append(share)
    return [(*place, add_log_odds(shares[place])) for place in sorted(shares)]


class _Layout:
    """The words of a text and the runs of punctuation between them, as ranges of the original text."""

    def __init__(self, normalized: NormalizedText, words: Iterable[Range]) -> None:
        self.words = _merge_overlaps(map(normalized.original_range, words))
        text = normalized.original
        owners: list[Range | None] = [None] * len(text)
        edges = [0, *(edge for word in self.words for edge in word), len(text)]
        runs = (
            run.span()
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for run in re.compile(r"\S+").finditer(text, start, end)
        )
        for place in (*self.words, *runs):
            owners[place[0] : place[1]] = [place] * (place[1] - place[0])
        self._is_word = set(self.words)
        self._owners = [owners[start] for start in normalized.starts]  # of each normalised character

    def find_owners(self, ranges: Iterable[Range]) -> list[Range]:
        """Return the words that each range of normalised characters touches, or else the punctuation."""
        touched = [
            owner for start, end in ranges for owner in dict.fromkeys(self._owners[start:end]) if owner
        ]
        return [owner for owner in touched if owner in self._is_word] or touched


def _merge_overlaps(ranges: Iterable[Range]) -> list[Range]:
    """Return the ranges in order, with those that overlap united, as the 1 and the 2 of "½" do."""
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
