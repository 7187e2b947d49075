"""The spans of an explanation: they add up to the score, and each weight lands on its own word."""

import math
import pickle
import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

from fastnb import MultiLabelTextClassifier, MultinomialNB, Predictor, TextClassifier
from fastnb._text.alignment import share_among_words
from fastnb._text.alignment.normalized import NormalizedText
from fastnb._text.analysis import Analysis

PIECES = [
    *str.split("refund Refunds the The a I he card running don't aaa aa x_1 42 !!! ?! :) - # $ <s> [ab]"),
    *str.split("Straße İstanbul ΟΔΟΣ ﬁnal ½ ㍿ ﷺ Ｃａｒｄ café 退款 好好好 ｶﾞｰ น้ำดี नमस्ते 한국 ™ ¨ … 👍🏽 🇫🇷 ❤️"),
    *["cafe\u0301", "\u1112\u1161\u11ab", "\u0323", "\u0307", "\u0301", "\xad", "\u200d", "\u200b", "\ud800"],
    *["1\ufe0f\u20e3", "👩\u200d💻", "\x00", "\x1c", "\x85", "\n", "\t", "\xa0", "\u3000", "a" * 300],
]


def random_text(rng):
    return "".join(rng.choice(PIECES) + rng.choice(["", " ", " ", ", "]) for _ in range(rng.randrange(12)))


def lemmatize(text):
    return [{"was": "be", "mice": "mouse"}.get(word, word).upper() for word in re.findall(r"\w+", text)]


def split_with_pairs(text):
    return [*text.split(), *map("_".join, pairwise(text.split())), "<END>"]


BUILT_IN = [
    {},
    {"ngram_range": (1, 3), "symbols": True},
    {"ngram_range": (2, 2), "stop_words": "english", "min_length": 3, "lowercase": False},
    {"analyzer": "mixed", "min_length": 1, "symbols": True},
    {"analyzer": "mixed"},
    {"analyzer": "mixed", "stop_words": "english", "stemmer": lambda word: word[:-1]},
    {"analyzer": "char", "ngram_range": (1, 4)},
    {"analyzer": "char_wb", "ngram_range": (4, 5)},
]
CUSTOM = [
    {"tokenizer": str.split, "ngram_range": (1, 2)},
    {"tokenizer": lemmatize, "analyzer": "mixed"},
    {"tokenizer": split_with_pairs},
    {"tokenizer": lambda text: text.split(" "), "analyzer": "mixed"},
    {"tokenizer": list},
]


def weighted_words(text, weights, **settings):
    spans = share_among_words(Analysis(**settings).for_new_model(), text, weights)
    return [(start, text[start:end], weight) for start, end, weight in spans if weight]


def check_spans(text, spans, total):
    edges = [0, *(edge for start, end, _ in spans for edge in (start, end)), len(text)]
    assert edges == sorted(edges) and all(start < end or not text for start, end, _ in spans)
    assert sum(weight for _, _, weight in spans) == pytest.approx(total, abs=1e-6)


@pytest.mark.parametrize("settings", BUILT_IN + CUSTOM)
def test_any_weights_of_any_text_add_up(settings):
    rng, analysis = random.Random(0), Analysis(**settings).for_new_model()
    for text in (random_text(rng) for _ in range(60)):
        assert NormalizedText(text, analysis.tables).text == analysis.tables.normalize(text)
        weights = {term: rng.uniform(-1, 1) for term in analysis.terms(text)}
        check_spans(text, share_among_words(analysis, text, weights), sum(weights.values()))


@pytest.mark.parametrize("settings", BUILT_IN + CUSTOM)
def test_a_planted_word_gets_all_the_weight_of_its_terms(settings):
    rng, analysis = random.Random(1), Analysis(**settings).for_new_model()
    for _ in range(40):
        word = rng.choice(["Zqßzqz", "zqﬃzqz", "ZQE\u0301ZQZ", "zq\xadzqzq"])
        before = random_text(rng).replace("a" * 300, "") + " "
        text = f"{before}{word} {random_text(rng)}"
        own = set(analysis.terms(f" {word} ")) & set(analysis.terms(text))
        weights = {term: 1.0 for term in own if "zq" in term.lower() or term in ("z", "q")}
        expected = [(len(before), word, pytest.approx(len(weights)))] if weights else []
        assert weighted_words(text, weights, **settings) == expected


@pytest.mark.parametrize("settings", BUILT_IN[:2])
def test_a_word_has_the_weight_of_its_own_term(settings):
    rng, analysis = random.Random(2), Analysis(**settings).for_new_model()
    for text in (random_text(rng) for _ in range(60)):
        for term in sorted({term for term in analysis.terms(text) if term.isascii() and " " not in term}):
            found = weighted_words(text, {term: 1.0}, **settings)
            assert found and all(term in analysis.terms(word) for _, word, _ in found)


@pytest.mark.parametrize(
    ("text", "term", "settings", "expected"),
    [
        ("No, the CARD", "no card", {"ngram_range": (2, 2), "stop_words": ["the"]}, {0: 6, 8: 6}),
        ("go on, go", "go", {}, {0: 6, 7: 6}),
        ("go on, go", "<s> go", {"analyzer": "mixed"}, {0: 12}),
        ("go on, go", "go </s>", {"analyzer": "mixed"}, {7: 12}),
        ("refu refunded", "refun-", {"analyzer": "mixed"}, {5: 12}),
        ("my  card", "[y ca]", {"analyzer": "mixed"}, {0: 4, 4: 8}),
        ("my the card", "[y ca]", {"analyzer": "mixed", "stop_words": ["the"]}, {0: 4, 7: 8}),
        ("card " + "x " * 90 + "card", "[card]", {"analyzer": "mixed"}, {0: 12}),
        ("why?!?! so", "[?!?!]", {"analyzer": "mixed"}, {3: 12}),
        ("why?!?! so", "[y?!?]", {"analyzer": "mixed"}, {0: 12}),
        ("ab cd ef", "b c", {"analyzer": "char", "ngram_range": (3, 3)}, {0: 6, 3: 6}),
        ("  ", " ", {"analyzer": "char"}, {0: 12}),
        ("a" * 300 + " aaa", "aaa", {}, {301: 12}),
        ("好好好 好好", "好好", {}, {0: 2, 1: 4, 2: 2, 4: 2, 5: 2}),
        ("我要退款", "退款", {}, {2: 6, 3: 6}),
        ("ßß ﬁne 👍🏽!", "👍🏽", {"symbols": True}, {7: 12}),
        ("cats cat dog", "cat", {"stemmer": lambda word: word.rstrip("s")}, {0: 6, 5: 6}),
        ("it was mice, be", "MOUSE", {"tokenizer": lemmatize}, {7: 12}),
        ("it was mice, be", "BE", {"tokenizer": lemmatize}, {3: 6, 13: 6}),
        ("so not good now", "not_good", {"tokenizer": split_with_pairs}, {3: 6, 7: 6}),
        ("so not good", "<END>", {"tokenizer": split_with_pairs}, {0: 4, 3: 4, 7: 4}),
        ("I don't :)", "don't", {"tokenizer": str.split}, {2: 12}),
        ("the/he", "he", {"tokenizer": lambda text: re.findall(r"\bhe", text)}, {4: 12}),
        ("我要退款", "要退", {"tokenizer": lambda text: map("".join, pairwise(text))}, {1: 6, 2: 6}),
    ],
)
def test_where_a_term_lands(text, term, settings, expected):
    assert term in Analysis(**settings).terms(text)
    found = weighted_words(text, {term: 12.0}, **settings)
    assert {start: weight for start, _, weight in found} == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [
        TextClassifier(),
        TextClassifier(refine=False),
        TextClassifier(model="complement", weighting="tfidf"),
        TextClassifier(model="bernoulli", ngram_range=(1, 2)),
        TextClassifier(model="multinomial", refine=True),
        MultiLabelTextClassifier(),
    ],
    ids=repr,
)
def test_every_model_adds_up_to_its_score(model, tmp_path):
    rng = random.Random(3)
    texts = [random_text(rng).replace("\ud800", "") + f" topic{number % 3}" for number in range(150)]
    labels = [number % 3 for number in range(150)]
    model.fit(texts, [[label] for label in labels] if isinstance(model, MultiLabelTextClassifier) else labels)
    model.save(tmp_path / "m.fnb")
    for each in (model, Predictor.load(tmp_path / "m.fnb")):
        for text in ("", " ", *(random_text(rng) for _ in range(10))):
            why = each.explain(text)
            check_spans(text, why.spans, why.score - why.prior)
        why = each.explain("the TOPIC1 card", 1)
        assert max(why.spans, key=lambda span: span[2])[:2] == (4, 10)


@pytest.mark.parametrize(
    "name", ["v1-TextClassifier", "v2-MultiLabelTextClassifier-compact", "0.2.0-TextClassifier-characters"]
)
def test_models_of_old_files_add_up(name):
    model, text = (
        Predictor.load(Path(__file__).parents[1] / "fixtures" / f"{name}.fnb"),
        "İ: RED sky, red sea",
    )
    why = model.explain(text)
    check_spans(text, why.spans, why.score - why.prior)


def test_infinite_weights_stay_on_their_words():
    weights = {"aa": math.inf, "bb": 1.0, "cc": -math.inf, "cc dd": math.inf}
    found = weighted_words("aa bb cc dd", weights, ngram_range=(1, 2))
    assert found == [(0, "aa", math.inf), (3, "bb", 1.0), (9, "dd", math.inf)]


def test_spans_are_found_on_demand_and_pickle_without_the_tokenizer():
    calls = []
    model = TextClassifier(tokenizer=lambda text: calls.append(text) or text.split(), refine=False)
    model.fit(["good film", "dull film"], ["pos", "neg"])
    calls.clear()
    why = model.explain(b"Good film")
    assert calls == ["good film"] and len(why) == 5 and repr(why).startswith("Explanation(label='pos'")
    copy = pickle.loads(pickle.dumps(why))
    assert copy == why and copy.text == "Good film" and copy.spans == [(0, 4, why.score), (5, 9, 0.0)]


def test_a_row_of_a_matrix_has_no_spans(tmp_path):
    MultinomialNB().fit([[2, 0], [0, 2]], [0, 1]).save(tmp_path / "m.fnb")
    why = pickle.loads(pickle.dumps(Predictor.load(tmp_path / "m.fnb").explain([1, 0])))
    assert f"{why.score:+.3f}" in why._repr_html_()
    with pytest.raises(AttributeError, match="document"):
        _ = why.spans


def test_html_escapes_text_and_labels():
    model = TextClassifier(tokenizer=str.split).fit(["<img> ok", "dull"], ["<b>", '"><i>'])
    page = model.explain("<img> & dull <script>\x1b\u202e\ud800")._repr_html_()
    assert set(re.findall(r"<(\w+)", page)) == {"div", "p", "span", "table", "tr", "th", "td"}
    assert "&lt;img&gt;" in page and "for &lt;b&gt;" in page and r"\x1b\u202e\ud800" in page
