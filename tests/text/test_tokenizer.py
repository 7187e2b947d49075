"""The terms that TextClassifier finds in a text."""

import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import text as sklearn_text

from fastnb import CountVectorizer, TextClassifier
from tests import reference

WORDS = [
    ("", []),
    ("It's a snake_case, x86-64 DOG!", ["it", "snake_case", "x86", "64", "dog"]),
    ("nul\0byte", ["nul", "byte"]),
    ("किताब पानी", ["किताब", "पानी"]),
    ("r\xe9sum\xe9 re\u0301sume\u0301", ["r\xe9sum\xe9"] * 2),
    ("İzmir", ["izmir"]),
    ("Straße STRASSE", ["strasse"] * 2),
    ("ΟΔΟΣ οδος", ["οδοσ"] * 2),
    ("ﬁne ＦＩＮＥ 𝐅𝐢𝐧𝐞", ["fine"] * 3),
    ("Привет, я мир", ["привет", "мир"]),
    ("한국어 \u1112\u1161\u11ab\u1100\u116e\u11a8", ["한국어", "한국"]),
    ("\ufeffco\xadop a\u200db a\u200cb a\ufe0fb", ["coop", "ab", "ab", "ab"]),
    ("one\xa0two—three🙂four", ["one", "two", "three", "four"]),
    ("今天天气很好。猫", ["今天", "天天", "天气", "气很", "很好", "猫"]),
    ("新款iPhone手机", ["新款", "iphone", "手机"]),
    ("𠀀𠀁𠀂", ["𠀀𠀁", "𠀁𠀂"]),
    ("ねこだ ｶﾞｽ", ["ねこ", "こだ", "ガス"]),
    ("กินดี", ["กิน", "นดี"]),
    ("ກິນດີ", ["ກິນ", "ນດີ"]),
    ("កខគ ကခဂ", ["កខ", "ខគ", "ကခ", "ခဂ"]),
    pytest.param("a" * 256 + " " + "b" * 257, ["a" * 256, "b" * 256], id="long-ascii"),
    pytest.param("Ж" * 300 + " ok", ["ж" * 256, "ok"], id="long-cyrillic"),
]
# Marks come with a base, and every piece means the same in each supported Python's Unicode version.
PIECES = [
    *"abZ9_ .\n\0éÉßİΣςЖﬁＡ²𝐀한今天𠀀ねカกน。🙂\xad\u200d\ufeff",
    "e\u0301",
    "कि",
    "กิ",
    "longer_than_a_vector" * 2,
]
ascii_texts = st.text(st.characters(max_codepoint=127), max_size=100) | st.text("abAB_1 \t\n.", max_size=100)


@pytest.mark.parametrize(("text", "words"), WORDS)
def test_words(text, words):
    assert reference.tokenize(text) == words
    assert TextClassifier().analyze(text) == words


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), st.integers(1, 4))
def test_mixed_scripts_match_reference(text, min_length):
    assert TextClassifier(min_length=min_length).analyze(text) == reference.tokenize(text, min_length)


@pytest.mark.parametrize("widest", ["é", "’", "🙂"])
@given(st.lists(st.sampled_from([*PIECES, "plain ASCII words " * 5, *"’…¼\xa0я", "ж" * 257]), max_size=40))
def test_long_mixed_texts_match_reference_from_str_and_utf8(widest, pieces):
    limit = 0xFF if widest == "é" else 0xFFFF if widest == "’" else 0x10FFFF
    text = "".join(piece for piece in pieces if max(map(ord, piece)) <= limit) + widest
    assert (
        TextClassifier().analyze(text) == TextClassifier().analyze(text.encode()) == reference.tokenize(text)
    )


@pytest.mark.parametrize("bad", [b"\xff", b"\xc3", b"\xe2\x80", b"\xed\xa0\x80", b"\xc0\x80"])
@pytest.mark.parametrize("before", ["", "word " * 20, "今天 " + "word " * 80])
def test_invalid_utf8_is_refused_wherever_it_stands(bad, before):
    for after in (b"", b" more words"):
        with pytest.raises(ValueError, match="not valid UTF-8"):
            TextClassifier().analyze(before.encode() + bad + after)


@given(st.lists(st.text(max_size=40), max_size=5))
def test_training_counts_what_analyze_shows(texts):
    texts = [*texts, "never empty"]
    model = TextClassifier().fit(texts, [0] * len(texts))
    counted = dict(zip(model.get_feature_names_out(), model.feature_count_[0], strict=True))
    assert counted == Counter(term for text in texts for term in model.analyze(text))


@pytest.mark.parametrize("word", ["Ab", "x" * 31, "Y" * 32, "z" * 65, "naïve", "今天"])
def test_word_at_every_offset_in_a_vector(word):
    analyze = TextClassifier().analyze
    for offset in range(130):
        assert analyze(" " * offset + word) == [word.lower()]


@pytest.mark.parametrize("min_length", [1, 2, 3])
@pytest.mark.parametrize("length", [1, 2, 3, 64, 127, 256, 257])
def test_length_limits_at_every_offset_in_a_vector(min_length, length):
    analyze = TextClassifier(min_length=min_length).analyze
    for offset in range(66):
        text = " " * offset + "w" * length + " a bc"
        assert analyze(text) == reference.tokenize(text, min_length)


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
@given(
    text=ascii_texts, ngram_range=st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 5)]), lowercase=st.booleans()
)
def test_ascii_matches_scikit_learn(analyzer, text, ngram_range, lowercase):
    options = {"analyzer": analyzer, "ngram_range": ngram_range, "lowercase": lowercase}
    expected = sklearn_text.CountVectorizer(**options).build_analyzer()(text)
    assert Counter(TextClassifier(**options).analyze(text)) == Counter(expected)


@pytest.mark.parametrize(
    ("options", "text", "terms"),
    [
        ({"lowercase": False}, "Dog ＤＯＧ E\u0301te\u0301", ["Dog", "DOG", "Été"]),
        ({"min_length": 1}, "a bc", ["a", "bc"]),
        ({"min_length": 3}, "да нет 猫 今天", ["нет", "猫", "今天"]),
        ({"stop_words": "english"}, "The dog and THE cat", ["dog", "cat"]),
        ({"stop_words": {"STRASSE", "E\u0301te\u0301"}}, "straße été dog", ["dog"]),
        ({"stop_words": ["and"], "ngram_range": (2, 2)}, "dog and cat", ["dog cat"]),
        ({"stemmer": "english"}, "Dogs dog running", ["dog", "dog", "run"]),
        ({"stemmer": "english", "ngram_range": (2, 2)}, "dogs running", ["dog run"]),
        ({"stemmer": "english", "stop_words": ["dogs", "cat"]}, "dogs cats", ["cat"]),
        ({"stemmer": lambda word: word[:3]}, "Walked walking", ["wal", "wal"]),
        ({"tokenizer": str.split}, "Ａ b, C++", ["a", "b,", "c++"]),
        ({"tokenizer": str.split, "stop_words": ["b"], "ngram_range": (1, 2)}, "a b c", ["a", "c", "a c"]),
        ({"analyzer": "char", "ngram_range": (2, 2)}, "E\u0301猫𠀀", ["é猫", "猫𠀀"]),
        ({"analyzer": "char_wb", "ngram_range": (3, 3)}, "Да я", [" да", "да ", " я "]),
    ],
)
def test_options(options, text, terms):
    model = TextClassifier(**options)
    assert Counter(model.analyze(text)) == Counter(terms)
    assert model.fit([text], [0]).get_feature_names_out().tolist() == sorted(set(terms))


def test_english_stop_words_are_scikit_learns():
    text = " ".join(sorted(sklearn_text.ENGLISH_STOP_WORDS)) + " dog"
    assert TextClassifier(stop_words="english", min_length=1).analyze(text) == ["dog"]


def test_huge_token_is_cut():
    model = TextClassifier().fit(["x" * 10_000_000 + " dog", "cat"], ["long", "short"])
    assert model.get_feature_names_out().tolist() == ["cat", "dog", "x" * 256]
    assert model.predict(["x" * 300]).tolist() == ["long"]


def test_the_vectorizers_lowercase_every_character_as_python_does():
    cased = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).lower() != chr(code)]
    texts = [
        " ".join(f"a{letter} {letter}{letter}" for letter in cased if letter not in "Σİ"),
        "ΟΔΟΣ ΣΑ",
        "İÉ É",
    ]
    texts.append(texts[0] + " Σ")
    for options in ({}, {"analyzer": "char", "ngram_range": (1, 2)}):
        ours, theirs = CountVectorizer(**options), sklearn_text.CountVectorizer(**options)
        assert (ours.fit_transform(texts) != theirs.fit_transform(texts)).nnz == 0
        assert ours.vocabulary_ == theirs.vocabulary_
