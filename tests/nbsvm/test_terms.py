"""The terms of the mixed analyzer, and the tf-idf rows that are made of them."""

import unicodedata
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from fastnb._models.nbsvm.scoring import TfidfReading
from fastnb._text.stemming import snowball_stemmer
from tests.nbsvm import reference
from tests.nbsvm.reference import make_corpus, make_table, mixed_blocks, mixed_terms, untrained_model
from tests.reference import normalize, tokenize
from tests.text.test_tokenizer import PIECES

ALPHABETS = {
    "ascii": "abcZ9_   .,\t\n",
    "latin": "abéÉßÿñ\xa0  .",
    "cjk": ["今", "天", "ね", "カ", "กิ", "한", "。", "a", "phone", " "],
    "emoji": ["🙂", "🎉", "𠀀", "𐐨", "a", "!", " "],
    "any": PIECES,
}
REPEATS = [1] * 30 + [4, 5, 6, 15, 16, 17, 64, 149, 150, 151, 256, 257]


def random_texts(alphabet, n_texts=40):
    rng, pieces = Random(alphabet), ALPHABETS[alphabet]
    sizes = rng.choices([0, 1, 2, 5, 20, 60], k=n_texts)
    return ["".join(rng.choice(pieces) * rng.choice(REPEATS) for _ in range(size)) for size in sizes]


def terms_of(texts, **options):
    analysis = untrained_model(**options).analysis
    tokenizer = analysis.new_tokenizer()  # one for all, so that each text meets the buffers of the last
    return [term for documents in analysis.batches(texts) for term in tokenizer.terms(documents)]


def test_the_spelling_of_each_kind_of_term():
    words, pairs = ["a", "refund", "猫"], ["<s> a", "a refund", "refund 猫", "猫 </s>"]
    four_grams = [" a r", "a re", " ref", "refu", "efun", "fund", "und!", "nd!猫", "d!猫 "]
    assert terms_of(["A \n Refund!猫"]) == [*words, *pairs, "refun-", *(f"[{gram}]" for gram in four_grams)]


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_terms_match_the_reference_in_every_container(alphabet):
    texts = random_texts(alphabet)
    expected = [term for text in texts for term in mixed_terms(text)]
    encoded = [text.encode() for text in texts]
    columns = [pa.array(texts), pa.array(["skipped", *texts], pa.large_string())[1:], pa.array(encoded)]
    for column in texts, iter(texts), encoded, *columns:
        assert terms_of(column) == expected


@pytest.mark.parametrize("letter", ["a", "é", "ж", "한", "𐐨", "天", "\u3316", "\ufdfa"])
def test_words_and_texts_around_each_limit(letter):
    texts = [
        f"{start}{letter * n} z" for n in [*range(7), *range(146, 153), 256, 257] for start in ("", "ab")
    ]
    expected = [term for text in texts for term in mixed_terms(text)]
    assert terms_of(texts) == terms_of([text.encode() for text in texts]) == expected


@pytest.mark.parametrize("wide", ["é", "ж", "🙂"])
def test_the_width_of_a_str_changes_no_term(wide):
    """One character at the end makes Python store the whole text in 1, 2 or 4 bytes a character."""
    texts = [f"{text}{' word' * 40} {wide}" for text in random_texts("ascii", 20)]
    assert terms_of(texts) == [term for text in texts for term in mixed_terms(text)]


def test_a_text_without_words_keeps_its_four_grams():
    assert terms_of(["", " \n", None, "!"]) == []
    assert terms_of([":-)"]) == ["[ :-)]", "[:-) ]"]


@pytest.mark.parametrize("start", [b"", b"word " * 40])
def test_invalid_utf8_is_refused(start):
    with pytest.raises(ValueError, match="Document 1 is not valid UTF-8"):
        terms_of([b"fine", start + b"\xe4\xbb"])


def single_words(text):
    return tokenize(text, 1, pairs_unspaced=False)


@pytest.mark.parametrize(
    ("options", "find_words"),
    [
        ({"stop_words": ["A", "天"]}, lambda text: [w for w in single_words(text) if w not in ("a", "天")]),
        ({"stemmer": "english"}, lambda text: list(map(snowball_stemmer("english"), single_words(text)))),
        ({"stemmer": lambda word: word * 3}, lambda text: [word * 3 for word in single_words(text)]),
        ({"tokenizer": str.split}, lambda text: [word[:256] for word in normalize(text).split()]),
    ],
    ids=["stop words", "stemmer", "stems that grow", "tokenizer"],
)
def test_four_grams_come_from_the_words_that_a_filter_or_tokenizer_leaves(options, find_words):
    texts = ["a", "A refunded card, running!", *random_texts("latin", 15), *random_texts("cjk", 15)]
    word_lists = map(find_words, texts)
    expected = [term for words in word_lists for term in mixed_terms(" ".join(words), words)]
    assert terms_of(texts, **options) == expected


def test_symbols_are_words_on_request():
    assert terms_of(["so good🙂 天🎉"], symbols=True) == mixed_terms(
        "so good🙂 天🎉", ["so", "good", "🙂", "天", "🎉"]
    )


def test_short_words_and_letter_case_follow_the_settings():
    assert terms_of(["a big cat"], min_length=2) == mixed_terms("a big cat", ["big", "cat"])
    assert terms_of(["Ab"], lowercase=False) == ["Ab", "<s> Ab", "Ab </s>", "[ Ab ]"]


@pytest.mark.parametrize(
    "options",
    [{}, {"analyzer": "word", "ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 5)}],
    ids=["mixed", "word", "char_wb"],
)
def test_tfidf_rows_match_the_reference(options):
    analysis, rng = untrained_model(**options).analysis, Random(0)
    texts = [*make_corpus(30, 3)[0], *make_corpus(2, 1, 3000, 2000)[0], "again " * 300, "", "?"]
    blocks = [[analysis.terms(text)] if options else mixed_blocks(text) for text in texts]
    terms = sorted({term for own in blocks for block in own for term in block})
    # Some terms are absent, and those with a count of 0 are as good as absent.
    counts = {term: rng.choice([0, 1, 2, 255, 256, 1000]) for term in terms if rng.random() < 0.8}
    table, known = make_table({term: (count, {}) for term, count in counts.items()}), list(counts)
    reading = TfidfReading(analysis, table.keys, table.document_counts, 1000)
    reader = next(reading.rows(texts)).reader()
    for number, (own, share) in enumerate(zip(blocks, reading.known_share(texts, 1), strict=True)):
        ids, values = reader.entries(number)
        expected = reference.tfidf_row(own, counts, 1000)
        assert sorted(known[i] for i in ids) == sorted(expected)
        np.testing.assert_allclose(values, [expected[known[i]] for i in ids], rtol=1e-5)
        uses = [term in expected for block in own for term in block]
        assert share == sum(uses) / max(len(uses), 1)


def test_the_way_that_a_text_was_saved_changes_no_term():
    text = "Le café est fermé\nà côté de l'église\n" * 8
    variants = (
        text.replace("\n", "\r\n"),
        unicodedata.normalize("NFD", text),
        f"\ufeff{text}",
        " " * 900 + text,
    )
    for variant in variants:
        assert terms_of([variant]) == terms_of([variant.encode()]) == terms_of([text])
