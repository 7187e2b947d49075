"""Finds where the tokens of a user's tokenizer came from, though they need not be spelt as in the text."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise

from fastnb._text.alignment.normalized import Range

REACH = 256  # characters within which a token is looked for, so that the time stays linear
MAX_FAILED_SEARCHES = 32  # beyond that reach, in one run of text without spaces


def locate_user_tokens(
    tokens: list[str], text: str, tokenizer: Callable[[str], Iterable[str]], words: list[Range]
) -> tuple[list[list[Range]], list[Range]]:
    """Return the ranges of the text that each token came from, and those tokens that can be shown as words.

    The tokenizer is asked what it makes of each run of text between spaces, which places stems, lemmas and
    word pieces. A token that needs more context, such as "not_good", goes to the `words` that it is spelt
    with, or else to the text between its neighbours. Failing that it has no range, and nor has a marker
    such as "[CLS]", which even an empty text gets.
    """
    places: dict[str, list[Range]] = defaultdict(list)
    markers, word_starts = {"", *tokenizer("")}, {start for start, _ in words}
    split = cache(lambda run: [token for token in tokenizer(run) if token not in markers])
    for run in re.finditer(r"\S+", text):
        for token, place in _locate_in_run(split(run[0]), text, run.span(), word_starts):
            places[token].append(place)
    word_places = defaultdict(list)
    for start, end in words:
        word_places[text[start:end].casefold()].append((start, end))
    totals, seen = Counter(tokens), Counter[str]()
    sources, last = [], (0, 0)
    for token in tokens:
        if token in markers:
            source = []
        elif len(own := places[token]) == totals[token]:
            source = [own[seen[token]]]
        elif own:
            source = [_next_place(own, last[1])]
        else:
            source, at = [], last[0]
            for part in re.findall(r"[^\W_]+", token[:REACH].casefold()):
                if part in word_places:
                    source.append(_next_place(word_places[part], at))
                    at = source[-1][1]
        seen[token] += 1
        sources.append(source)
        last = source[-1] if source else last
    spelt = sorted(
        {own[0] for token, own in zip(tokens, sources, strict=True) if own and text[slice(*own[0])] == token}
    )
    _fill_gaps(sources, len(text))
    overlaps = any(right[0] < left[1] for left, right in pairwise(spelt))
    sources = [[] if token in markers else own for token, own in zip(tokens, sources, strict=True)]
    return sources, [] if overlaps else spelt


def _locate_in_run(
    tokens: list[str], text: str, run: Range, word_starts: set[int]
) -> Iterator[tuple[str, Range]]:
    """Yield the tokens of one run of text without spaces, each with its spelling's range or a wider one."""
    (at, stop), earliest, n_failed = run, run[0], 0
    for token in filter(str.strip, tokens):
        limit = min(at + REACH + len(token), stop)
        first = start = text.find(token, at, limit)
        while start > at and start not in word_starts:  # the "he" of "the/he" is the second
            start = text.find(token, start + 1, limit)
        start = first if start < 0 else start
        overlapping = text.find(token, earliest, min(at + len(token) - 1, stop))
        if overlapping >= 0 and start != at and start not in word_starts:
            start = overlapping
        if start < 0 and n_failed < MAX_FAILED_SEARCHES:
            start = text.find(token, at, stop)
            n_failed += start < 0
        if start < 0:
            yield token, (at, limit) if at < stop else (max(run[0], stop - REACH), stop)
        else:
            earliest, at = start + 1, start + len(token)
            yield token, (start, at)


def _next_place(places: list[Range], position: int) -> Range:
    """Return the first of the places that starts at `position` or later, or else the first of all."""
    return places[bisect_left(places, (position, 0)) % len(places)]


def _fill_gaps(sources: list[list[Range]], length: int) -> None:
    """Give each token that has no range the text between its neighbours, if that is short."""
    for is_placed, group in groupby(range(len(sources)), lambda number: bool(sources[number])):
        if not is_placed:
            numbers = list(group)
            start = sources[numbers[0] - 1][-1][1] if numbers[0] else 0
            end = sources[numbers[-1] + 1][0][0] if numbers[-1] + 1 < len(sources) else length
            for number in numbers if 0 < end - start <= REACH else ():
                sources[number] = [(start, end)]
