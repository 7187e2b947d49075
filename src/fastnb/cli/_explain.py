"""The `fastnb explain` command, which shows the evidence for a prediction or a class."""

import sys
from typing import Annotated

import typer

from fastnb._jobs.class_scores import class_indices
from fastnb._jobs.opening import read_model_for_files
from fastnb._models.capabilities import reads_table
from fastnb._models.text.scoring import AnyTextModel
from fastnb._scoring.explanation import Explanation
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import (
    escape_controls,
    json_number,
    print_fields,
    print_json,
    print_table,
    shows_colour,
)

TEXT_HELP = (
    "A document, a table's row as JSON or COL=VALUE..., or - for stdin. With none, explain the classes."
)
VISIBLE_SPACE = "\N{OPEN BOX}"
TERMS_HELP = "List the model's own terms, such as prefixes and character n-grams, instead of words."
BLUES, ORANGES = (195, 153, 117, 75), (230, 223, 215, 208)  # of a terminal's 256 colours, from weak to strong


def explain(
    model: shared.ModelPath,
    text: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help=TEXT_HELP)] = None,
    label: Annotated[str | None, typer.Option(help="The class to explain.", show_default="predicted")] = None,
    top: Annotated[int, typer.Option("--top", "-n", min=1, help="How many words to show on each side.")] = 10,
    by_term: Annotated[bool, typer.Option("--terms", help=TERMS_HELP)] = False,
    as_json: shared.AsJson = False,
) -> None:
    """Show the words or columns that argue for and against a label.

    A terminal also shows the document with its words coloured by weight, unless NO_COLOR is set.
    """
    classifier, saved = read_model_for_files(model)
    chosen = None if label is None else classifier.classes.tolist()[class_indices(classifier, [label])[0]]
    words = [_read_stdin()] if text == ["-"] else text
    if reads_table(classifier):
        from fastnb.cli._explain_table import explain_columns, explain_row

        if words:
            explain_row(classifier, saved.training_input, words, chosen, as_json)
        else:
            explain_columns(classifier, chosen, top, as_json)
    elif not words:
        _explain_classes(classifier, chosen, top, by_term, as_json)
    elif words[1:]:
        raise typer.BadParameter("a document is one argument. Put it in quotes.")
    else:
        _explain_document(classifier, words[0], chosen, top, by_term, as_json)


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError:
        raise ValueError("Standard input is not UTF-8.") from None


def _explain_document(
    classifier: AnyTextModel, text: str, chosen: object, top: int, by_term: bool, as_json: bool
) -> None:
    """Print one document's label and probability, and the log-odds that each word or term contributes."""
    from fastnb._scoring.highlighting import rank_words, shorten_ranking

    explanation = classifier.explain(text, chosen)
    number = classifier.classes.tolist().index(explanation.label)
    probability = float(classifier.predict([text], "proba", 1)[0, number])
    known_share = float(classifier.known_share([text], 1)[0])
    terms = [(str(term), value) for term, value in explanation.contributions]
    if as_json:
        sides = {"label": explanation.label, "rival": explanation.rival}
        odds = {"score": json_number(explanation.score), "prior": json_number(explanation.prior)}
        trust = {"probability": probability, "known_share": known_share}
        spans = [
            {"start": start, "end": end, "word": text[start:end], "log_odds": json_number(weight)}
            for start, end, weight in explanation.spans
        ]
        print_json({**sides, **trust, **odds, "contributions": _terms_to_json(terms), "spans": spans})
        return
    rival = "(its absence)" if explanation.rival is None else explanation.rival
    print_fields(
        [
            ("Label", explanation.label),
            ("Probability", f"{probability:.4f}"),
            ("Known terms", f"{known_share:.1%}"),
            ("Rival", rival),
        ]
    )
    if shows_colour():
        _print_coloured_text(text, explanation)
    if by_term:
        noun, ranked = "term", [(_format_term(term, classifier), value) for term, value in terms]
    else:
        noun, ranked = "word", rank_words(text, explanation.spans)
    rows = [
        *shorten_ranking(ranked, top, noun),
        ("(prior)", explanation.prior),
        ("(score)", explanation.score),
    ]
    print_table([noun.title()], ["Log-odds"], ([name, f"{value:+.3f}"] for name, value in rows))


def _print_coloured_text(text: str, explanation: Explanation) -> None:
    """Print the text with each word coloured by its weight, and a key to the colours."""
    from fastnb._scoring.highlighting import N_SHADES, shade_text

    label, rival = explanation.label, explanation.rival
    against = f"against {label}" if rival is None else f"for {rival}"
    pieces = shade_text(text.rstrip("\r\n"), explanation.spans)
    print("\n" + "".join(_colour_text(piece, shade) for piece, _, shade in pieces))
    print(f"\nKey: {_colour_text(f'for {label}', N_SHADES)}, {_colour_text(against, -N_SHADES)}")


def _colour_text(text: str, shade: int) -> str:
    """Return the text, escaped, in black on blue for a positive shade, or else underlined on orange."""
    if shade == 0:
        return escape_controls(text)
    background = f"{BLUES[shade - 1]}" if shade > 0 else f"{ORANGES[-shade - 1]};4"
    return f"\x1b[38;5;16;48;5;{background}m{escape_controls(text)}\x1b[0m"


def _explain_classes(
    classifier: AnyTextModel, chosen: object, top: int, by_term: bool, as_json: bool
) -> None:
    """Print the `top` terms for and against each class, or only the `chosen` class."""
    sides = {
        side: classifier.top_features(top, side == "against", chosen, by_term) for side in ("for", "against")
    }
    tops = {label: {side: sides[side][label] for side in sides} for label in sides["for"]}
    if as_json:
        print_json(
            {str(label): {side: _terms_to_json(tops[label][side]) for side in sides} for label in tops}
        )
        return
    rows = (
        [
            label,
            *(", ".join(_format_term(term, classifier) for term, _ in tops[label][side]) for side in sides),
        ]
        for label in tops
    )
    print_table(["Class", "For", "Against"], [], rows)


def _format_term(term: str, classifier: AnyTextModel) -> str:
    """Return a term for display, with the spaces of a character n-gram made visible."""
    is_unmarked = classifier.analysis.analyzer in ("char", "char_wb")  # mixed terms have theirs in brackets
    return term.replace(" ", VISIBLE_SPACE) if is_unmarked else term


def _terms_to_json(terms: list[tuple[str, float]]) -> list[dict[str, object]]:
    """Convert (term, log-odds) pairs to JSON objects."""
    return [{"term": term, "log_odds": json_number(value)} for term, value in terms]
