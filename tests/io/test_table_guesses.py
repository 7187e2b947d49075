"""What a table's reader works out for itself: it is right, or it stops."""

import pytest

from fastnb._base import column_names
from fastnb.io import read_corpus
from fastnb.io._request import MAX_COLUMNS

CLEAN = [("free prize", "spam"), ("see you", "ham")]
MESSAGES = "".join(f"{'ham' if n % 3 else 'spam'},message number {n} of many\n" for n in range(12))


@pytest.fixture
def corpus(tmp_path):
    def corpus(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(tmp_path / name, **options)

    return corpus


@pytest.fixture
def read(corpus):
    def read(*arguments, **options):
        found = []
        for texts, labels, _ in corpus(*arguments, **options):
            texts = texts if isinstance(texts, list) else texts.to_pylist()
            found += texts if labels is None else zip(texts, labels.to_pylist(), strict=True)
        return found

    return read


@pytest.mark.parametrize("empty", [",,", ",", '"","",""', " , , ,,"])
def test_a_row_of_empty_cells_keeps_its_place_only_in_prediction(read, empty):
    content = f"text,label,id\nfree prize,spam,1\n{empty}\n\nsee you,ham,2\n{empty}\n"
    assert read(content) == CLEAN
    assert [text.strip() for text in read(content, label=None)] == ["free prize", "", "see you"]


@pytest.mark.parametrize("first_line", ["sep=|\n", "\ufeffsep=|\r\n", '"sep=|"\n', "SEP=|||\n"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_first_line_may_state_the_delimiter(read, first_line, name):
    rows = "free prize|spam\nsee you|ham\n"
    assert read(first_line + "text|label\n" + rows, name) == CLEAN
    assert read(first_line + "text|label\n" + rows, name, label=None) == ["free prize", "see you"]
    assert read(first_line + rows, name, header=False, text=1, label=2) == CLEAN


@pytest.mark.parametrize(
    "name", ["Ticket Body", "ticket-body", "TICKET_BODY", "TicketBody", "ticket\xa0 body"]
)
def test_names_match_across_case_and_word_breaks(read, name):
    assert read(f"{name},label\nfree prize,spam\nsee you,ham\n", text="ticket_body") == CLEAN


def test_the_closest_spelling_of_a_name_wins(read):
    content = "a b,A_B,a_b,q1_2,_id\n1,2,3,4,5\n"
    assert [read(content, text=name, label=None) for name in ("a_b", "A B")] == [["3"], ["1"]]
    for name, message in [("a-b", "both named 'a b', 'A_B'"), ("q12", "no column"), ("id", "no column")]:
        with pytest.raises(ValueError, match=message):
            read(content, text=name, label=None)


def test_each_name_of_a_wide_header_is_folded_a_few_times(corpus, monkeypatch):
    names, folded = [f"A fairly long name for the column {n}" for n in range(4000)], []
    monkeypatch.setattr(column_names, "_fold_case", lambda name: folded.append(name) or name.lower())
    content = ",".join(["text", *names]) + "\n" + ",".join(["a", *map(str, range(4000))]) + "\n"
    (batch,) = corpus(content, label=None, keep=[name.lower() for name in names])
    assert batch.kept[names[-1].lower()].to_pylist() == ["3999"]
    assert len(folded) < 20 * len(names)


def test_too_many_columns_are_refused(read):
    with pytest.raises(ValueError, match="more than the limit of 50,000"):
        read("text,label" + ",c" * MAX_COLUMNS + "\n")


def test_columns_of_one_name_are_the_labels_together(read):
    content = 'Tags,text,Tags,Tags\nred,one,,\n"red, dark",two,blue,red\n,three,,\n'
    expected = [("one", ["red"]), ("two", ["red, dark", "blue", "red"]), ("three", [])]
    assert read(content, label="tags", multi_label=True) == expected
    with pytest.raises(ValueError, match="`multi_label=True`"):
        read(content, label="tags")


def test_positions_take_a_header_only_on_evidence(read):
    assert len(read("kind,message\n" + MESSAGES, text=2, label=1)) == 12
    assert len(read("kind,message\n" + MESSAGES, text=2, label=None)) == 12
    for first_row, label in [("ham,okay", None), ("promo,A class that is met just once.", 1)]:
        with pytest.raises(ValueError, match="could be data or a header"):
            read(f"{first_row}\n{MESSAGES}", text=2, label=label)
        assert len(read(f"{first_row}\n{MESSAGES}", text=2, label=label, header=False)) == 13
    with pytest.raises(ValueError, match="looks like a header"):
        read("kind,message\n" + MESSAGES, text=2, label=1, header=False)


def test_a_table_in_a_text_file_is_not_read_as_lines(read):
    for content in (MESSAGES, MESSAGES.replace(",", "\t")):
        with pytest.raises(ValueError, match="looks like a table"):
            read(content, "a.txt", label=None)
    for prose in ("well, yes\nno, sir\n", "win 1,000 now\nit cost 2,500\n", '["quoted"] she said\nhello\n'):
        assert read(prose, "a.txt", label=None) == prose.splitlines()


def test_numbers_before_texts_with_a_comma_are_not_row_names(read):
    with pytest.raises(ValueError, match="one cell more"):
        read("year,text\n1999,Smith,John\n2004,Jones,Ann\n", label=None)


def test_a_comma_after_a_fasttext_label_is_no_part_of_it(read):
    assert read("__label__spam, free prize\n__label__ham; see you\n", "a.txt") == CLEAN
    assert read("__label__a, __label__b, c\n", "a.txt", multi_label=True) == [("c", ["a", "b"])]
    with pytest.raises(ValueError, match="'spam,free' of record 1"):
        read("__label__spam,free prize\n", "a.txt")


@pytest.mark.parametrize(
    "name, content, bad",
    [
        ("a.csv", b"id,text\n1,a\n2,\xff\n3,b,c\n4,d\n", [b"2,\xff\n", b"3,b,c\n"]),
        ("a.csv", b"id,text\n1,\xff\n", [b"1,\xff\n"]),
        ("a.txt", b"a\n\xff\r\nb\n", [b"\xff\r\n"]),
    ],
)
def test_bad_records_are_handed_over_as_written(corpus, name, content, bad):
    records, found = corpus(content, name, label=None, skip_bad_rows=True).with_raw_records(), []
    records.on_bad_records = lambda batch: found.extend(batch.raw.to_pylist())
    good = [raw for batch in records for raw in batch.raw.to_pylist()]
    assert found == bad
    assert b"".join(sorted(good + bad)) == b"".join(
        sorted(content.removeprefix(b"id,text\n").splitlines(True))
    )
