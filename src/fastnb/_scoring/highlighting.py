"""Prepares an explanation for display: the text in shaded pieces, the strongest words, and HTML."""

import html
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fastnb._scoring.weights import add_log_odds

Weighted = tuple[str, float]  # some text and its log-odds

N_SHADES = 4
HTML_ROWS = 5  # on each side
# Blue and orange differ for colour-blind readers. They are translucent, so the theme's own text colour suits.
FOR_RGB, AGAINST_RGB = "30,136,229", "230,126,0"
# Controls other than tabs and line ends, the marks that reorder a line, and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shade_text(text: str, spans: Sequence[tuple[int, int, float]]) -> Iterator[tuple[str, float, int]]:
    """Yield the whole text in pieces, each with its weight and a shade from -N_SHADES to N_SHADES.

    Shades are relative to the largest finite weight. What lies between the spans has shade 0.
    """
    largest = max((abs(weight) for _, _, weight in spans if math.isfinite(weight)), default=0) or 1
    at = 0
    for start, end, weight in spans:
        yield text[at:start], 0.0, 0
        yield text[start:end], weight, round(N_SHADES * max(-1, min(1, weight / largest)))
        at = end
    yield text[at:], 0.0, 0


def rank_words(text: str, spans: Iterable[tuple[int, int, float]]) -> list[Weighted]:
    """Return each distinct word with the total weight of its uses, from the highest to the lowest."""
    uses = defaultdict(list)
    for start, end, weight in spans:
        uses[text[start:end]].append(weight)
    totals = [(word + f" (×{len(own)})" * (len(own) > 1), add_log_odds(own)) for word, own in uses.items()]
    return sorted(totals, key=lambda total: -total[1])


def shorten_ranking(ranked: list[Weighted], n: int, noun: str) -> list[Weighted]:
    """Return at most `n` rows for the label and `n` against it, and one for the sum of those between."""
    if len(ranked) <= 2 * n:
        return ranked
    start = sum(weight > 0 for _, weight in ranked[:n])
    end = len(ranked) - sum(weight < 0 for _, weight in ranked[-n:])
    rest = ranked[start:end]
    name = f"({len(rest):,} other {noun}{'s' * (len(rest) > 1)})"
    return [*ranked[:start], (name, add_log_odds(weight for _, weight in rest)), *ranked[end:]]


def format_html(
    label: object, rival: object, rows: list[Weighted], pieces: Iterable[tuple[str, float, int]]
) -> str:
    """Return HTML with the two classes as a key, the shaded `pieces` of any text, and a table of log-odds."""
    sides = (
        _mark(f"for {label}", N_SHADES),
        _mark(f"against {label}" if rival is None else f"for {rival}", -N_SHADES),
    )
    text = "".join(
        _mark(piece, shade, f"{weight:+.3f}") if weight else _escape(piece) for piece, weight, shade in pieces
    )
    cells = "".join(
        f'<tr><td style="text-align:left">{_escape(name)}</td>'
        f'<td style="text-align:right">{weight:+.3f}</td></tr>'
        for name, weight in rows
    )
    return (
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        f'<div class="tex2jax_ignore mathjax_ignore"><p>Evidence {sides[0]} and {sides[1]}</p>'
        + (f'<p dir="auto" style="white-space:pre-wrap;line-height:1.8">{text}</p>' if text else "")
        + f'<table><tr><th></th><th style="text-align:right">Log-odds</th></tr>{cells}</table></div>'
    )


def _mark(text: str, shade: int, tooltip: str = "") -> str:
    """Return HTML for shaded text. Evidence against is also underlined, so that colour is not needed."""
    style = f"background:rgba({FOR_RGB if shade > 0 else AGAINST_RGB},{0.5 * abs(shade) / N_SHADES:.2f})"
    style += ";text-decoration:underline" * (shade < 0)
    return f'<span style="{style}" title="{tooltip}">{_escape(text)}</span>'


def _escape(text: str) -> str:
    """Return HTML that shows the text, with its unprintable characters as escape sequences."""
    return html.escape(UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text))
