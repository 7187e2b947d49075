"""Loads Snowball stemmers, and notices when the installed one differs from a model's own."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from fastnb._base.checks import check_choice

SampleStems = tuple[tuple[str, str], ...]  # (word, stem) pairs


class StemmerMismatchError(ValueError):
    """The installed stemmer is not the one that a model was trained with."""


def snowball_stemmer(language: str) -> Callable[[str], str]:
    """Return a function that stems one word. It must not be shared between threads."""
    try:
        import Stemmer
    except ImportError:
        raise ImportError("Stemming needs PyStemmer: install fastnb with the 'stem' extra.") from None
    check_choice("stemmer", language, tuple(Stemmer.algorithms()))
    return Stemmer.Stemmer(language, 0).stemWord


def sample_stems(language: str) -> SampleStems:
    """Return some common inflected words of the language, with the stems that they get here."""
    stem = snowball_stemmer(language)
    return tuple((word, stem(word)) for word in _sample_words().get(language, []))


def check_sample_stems(language: str, stems: SampleStems) -> None:
    """Raise an error if the installed stemmer gives any of the words another stem."""
    stem = snowball_stemmer(language)
    for word, stored in stems:
        if stem(word) != stored:
            raise StemmerMismatchError(
                f"This model was trained with a version of PyStemmer whose {language} stemmer turns "
                f"{word!r} into {stored!r}, but the installed one gives {stem(word)!r}, so many of its terms "
                "would not be found. Install the version that it was trained with, or train it again."
            )


@cache
def _sample_words() -> dict[str, list[str]]:
    """Return each language's sample of inflected words, by which a stemmer's version is recognised."""
    lines = Path(__file__).with_name("inflected_words.txt").read_text("utf-8").splitlines()
    parts = [line.split(":") for line in lines]
    return {language: words.split() for languages, words in parts for language in languages.split()}
