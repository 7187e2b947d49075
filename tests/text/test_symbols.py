import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from tests import reference
from tests.text.test_tokenizer import PIECES

FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct") + "\U000e007f"
TEXTS, LABELS = ["so good 😍", "the end 😍", "so good 😡", "the end 😡"] * 6, ["pos", "pos", "neg", "neg"] * 6


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("good😍😍film", ["good", "😍", "😍", "film"]),
        (f"{FAMILY}👍🏽👍", [FAMILY, "👍🏽", "👍"]),
        (f"🇫🇷🇩🇪{SCOTLAND}", ["🇫🇷", "🇩🇪", SCOTLAND]),
        ("❤\ufe0f ❤ 🏳\ufe0f\u200d🌈", ["❤", "❤", "🏳\u200d🌈"]),
        ("#\ufe0f\u20e3 1\ufe0f\u20e3 #", ["#\u20e3", "1\u20e3"]),
        ("$50 + €20, Brand™", ["$", "50", "+", "€", "20", "brand", "™"]),
        ("a\u200db 😍\u200dok \u200d😍\u200d", ["ab", "😍", "ok", "😍"]),
        ("\U0001faff今天", ["\U0001faff", "今天"]),
        ("😍\u200d" * 300, [("😍\u200d" * 300)[:256]]),
    ],
)
def test_each_symbol_is_a_term(text, terms):
    assert TextClassifier(symbols=True).analyze(text) == terms


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_the_words_stay_as_they_are(text):
    words = [term for term in TextClassifier(symbols=True).analyze(text) if "🙂" not in term]
    assert words == reference.tokenize(text)


@pytest.mark.parametrize("options", [{"analyzer": "char"}, {"tokenizer": str.split}, {"symbols": "yes"}])
def test_symbols_need_the_built_in_words(options):
    with pytest.raises(ValueError, match="symbols"):
        TextClassifier(**{"symbols": True} | options).fit(TEXTS, LABELS)


@pytest.mark.parametrize(("symbols", "chance"), [(False, 0.5), (True, 13 / 14)])
def test_a_file_keeps_the_option(symbols, chance, tmp_path):
    TextClassifier(symbols=symbols, ngram_range=(1, 2)).fit(TEXTS, LABELS).save(tmp_path / "m.fnb")
    assert fastnb.load(tmp_path / "m.fnb").predict_proba(["😍"])[0, 1] == pytest.approx(chance)


def test_tuning_tries_symbols_only_if_there_are_some():
    distinct = [f"{number} {text}" for number, text in enumerate(TEXTS, 10)]
    assert TextClassifierCV(refine=False).fit(distinct, LABELS).best_params_["symbols"]
    plain = TextClassifierCV(refine=False).fit([text[:-1] + "é 今天 <" for text in TEXTS], LABELS)
    assert not any("symbols" in settings for settings in plain.cv_results_["params"])


@pytest.mark.parametrize("min_length", [1, 2, 3, 70])
@pytest.mark.parametrize("others", ["", "éж€😍"])
def test_symbols_and_words_match_a_regular_expression(min_length, others):
    rng = np.random.default_rng(min_length)
    pieces = [*map(chr, range(128)), *"$+<=>^`|~   aB", "word", "x" * 61, "Y" * 300, *others * 2]
    analyze = TextClassifier(symbols=True, min_length=min_length).analyze
    for size in range(200):
        text = "".join(pieces[i] for i in rng.integers(len(pieces), size=size))
        expected = re.findall(rf"[$+<=>^`|~€😍]|\w{{{min_length},}}", text.lower())
        assert analyze(text) == analyze(text.encode()) == [term[:256] for term in expected]


@pytest.mark.parametrize("length", [63, 64, 65, 128, 5000])
def test_a_text_may_be_all_symbols(length):
    assert TextClassifier(symbols=True).analyze("=" * length) == ["="] * length
