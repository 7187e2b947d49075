"""Writes src/fastnb/_text/unicode.npz, the character tables of TextClassifier's tokenizer.

The tables ship with the package so that a saved model tokenizes the same under every Python. They are part
of the model format: other tables need a new format version. Run with Python 3.13 (Unicode 15.1).
"""

import sys
import unicodedata
from pathlib import Path

import numpy as np

# The same numbers as in src/fastnb/_native/text/unicode.pxd and unicode.pyx.
OTHER, WORD, MARK, UNSPACED, SPACE, COMBINES = 0, 1, 2, 3, 4, 8
SEQUENCE = 1 << 30

UNSPACED_NAMES = (
    *(
        "CJK ",
        "IDEOGRAPHIC ",
        "VERTICAL IDEOGRAPHIC ",
        "VERTICAL KANA ",
        "HIRAGANA ",
        "KATAKANA",
        "HENTAIGANA ",
    ),
    *("BOPOMOFO ", "YI ", "NUSHU ", "TANGUT ", "THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI LE ", "TAI THAM "),
    *("TAI VIET ", "NEW TAI LUE ", "JAVANESE ", "BALINESE "),
)
UNNAMED_TANGUT = range(0x17000, 0x18D09)
HANGUL_VOWELS_AND_TRAILS = [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]
ZERO_WIDTH_SPACE = "\u200b"
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1)]


def is_invisible(character: str) -> bool:
    """Joiners, soft hyphens, direction marks and variation selectors must not split or change a word."""
    if "VARIATION SELECTOR" in unicodedata.name(character, "") or character == "\u034f":
        return True
    return unicodedata.category(character) == "Cf" and character != ZERO_WIDTH_SPACE


def normalized(character: str, fold_case: bool) -> str:
    if is_invisible(character):
        return ""
    text, previous = unicodedata.normalize("NFKC", character), None
    while fold_case and text != previous:
        text, previous = unicodedata.normalize("NFKC", unicodedata.normalize("NFD", text).casefold()), text
    return text


def kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return MARK
    if not (character.isalnum() or character == "_"):
        return SPACE if character.isspace() else OTHER
    unspaced = unicodedata.name(character, "").startswith(UNSPACED_NAMES) or ord(character) in UNNAMED_TANGUT
    return UNSPACED if unspaced and category not in ("Nd", "No") else WORD


def is_emoji(character: str) -> bool:
    """Those that normalisation would spell out or that are not filed as symbols, and room for new ones."""
    return character in "‼⁉™ℹⓂ〰〽㊗㊙" or "\U0001f200" <= character <= "\U0001faff"


def codes(is_wanted) -> np.ndarray:
    return runs(np.array([is_wanted(character) for character in CHARACTERS], int))


def compositions() -> dict[tuple[int, int], int]:
    pairs = {}
    for character in CHARACTERS:
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.normalize("NFC", character) == character:
            pairs[int(parts[0], 16), int(parts[1], 16)] = ord(character)
    return dict(sorted(pairs.items()))


def replacements(replace, sequences: list[int]) -> np.ndarray:
    """The characters that change (first row) and their table entries (second row)."""
    changes = []
    for character in CHARACTERS:
        text = replace(character)
        if len(text) != 1:
            changes.append((ord(character), SEQUENCE | len(sequences) << 5 | len(text)))
            sequences.extend(map(ord, text))
        elif text != character:
            changes.append((ord(character), ord(text)))
    return np.array(changes, np.uint32).T.copy()


def decomposed(character: str) -> str:
    # Hangul syllables take no marks and compose from their composed form, so they can stay whole.
    return character if "\uac00" <= character <= "\ud7a3" else unicodedata.normalize("NFD", character)


def runs(values: np.ndarray) -> np.ndarray:
    """Values (first row) and how often each repeats (second row)."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return np.array([values[starts], np.diff(starts, append=len(values))], np.uint32)


def main() -> None:
    if unicodedata.unidata_version != "15.1.0":
        sys.exit(f"This Python has Unicode {unicodedata.unidata_version}; the tables are those of 15.1.0.")
    pairs = compositions()
    combining_class = np.array([unicodedata.combining(character) for character in CHARACTERS])
    properties = np.array([kind(character) for character in CHARACTERS])
    properties[combining_class > 0] |= COMBINES
    properties[[second for _, second in pairs] + HANGUL_VOWELS_AND_TRAILS] |= COMBINES
    sequences: list[int] = []
    np.savez_compressed(
        Path(__file__).parent.parent / "src" / "fastnb" / "_text" / "unicode.npz",
        folded=replacements(lambda character: normalized(character, True), sequences),
        cased=replacements(lambda character: normalized(character, False), sequences),
        decomposed=replacements(decomposed, sequences),
        sequences=np.array(sequences, np.uint32),
        properties=runs(properties),
        combining_class=runs(combining_class),
        pairs=np.array([first << 32 | second for first, second in pairs], np.uint64),
        composites=np.array(list(pairs.values()), np.uint32),
        symbols=codes(lambda character: unicodedata.category(character)[0] == "S"),
        emoji=codes(is_emoji),
    )


if __name__ == "__main__":
    main()
