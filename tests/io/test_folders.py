import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus
from tests.reading import pairs, write


def test_partition_folders_are_columns(tmp_path):
    table = pa.table({"text": ["hi", "win"], "label": ["a/b", "spam"], "year": [None, 2024]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["label", "year"])
    write(tmp_path / "_SUCCESS", b"")
    write(tmp_path / "_delta_log/0.json", b"{}")
    assert pairs(tmp_path) == [("hi", "a/b"), ("win", "spam")]
    corpus = read_corpus(tmp_path, keep="Year", label=None)
    assert [batch.kept["Year"].to_pylist() for batch in corpus] == [[None], ["2024"]]
    assert corpus.sources[1].constants == (("label", "spam"), ("year", "2024"))


def test_shards_without_an_extension_take_the_format(tmp_path):
    write(tmp_path / "label=ham/000000_0", b"text\nhi\n")
    assert pairs(tmp_path, format="csv") == [("hi", "ham")]


def test_tables_among_documents_are_refused(tmp_path):
    write(tmp_path / "ham/1.txt", b"hi")
    write(tmp_path / "ham/2.csv", b"text\nhi\n")
    with pytest.raises(ValueError, match="holds tables"):
        pairs(tmp_path)


def write_tables(folder, names):
    for name in names:
        write(folder / name, f"text,label\n{name},ham\n".encode())


@pytest.mark.parametrize(
    "names",
    [
        ["train/1.txt", "test/1.txt"],
        ["news-train/a/1.txt", "news-test/a/1.txt"],
        ["validation/a/1.txt", "test/a/1.txt"],
        ["pos/1.txt", "neg/1.txt", "unsup/1.txt"],
        ["train/1.csv", "test/1.csv"],
        ["train.csv", "test.csv"],
        ["reviewsTrain_raw.csv", "reviewsTest_raw.csv"],
        ["data/train-00000-of-00001.csv", "data/validation-00000-of-00001.csv"],
        ["split=train/1.csv", "split=test/1.csv"],
    ],
)
def test_splits_are_predicted_together_but_not_learnt(tmp_path, names):
    write_tables(tmp_path, names)
    with pytest.raises(ValueError, match="split"):
        pairs(tmp_path)
    assert len(pairs(tmp_path, label=None)) == len(names)


@pytest.mark.parametrize(
    "names",
    [
        ["billing/1.txt", "dev/1.txt", "test/1.txt"],
        ["valid/1.txt", "invalid/1.txt"],
        ["train_delay/1.txt", "test_drive/1.txt"],
        ["train-1.csv", "train-2.csv"],
        ["constraints.csv", "latest.csv"],
        ["label=train/1.csv", "label=test/1.csv"],
    ],
)
def test_names_that_only_resemble_splits_are_read(tmp_path, names):
    write_tables(tmp_path, names)
    assert len(pairs(tmp_path)) == len(names)


@pytest.mark.parametrize("format", [None, "csv"])
def test_a_table_is_data_whatever_its_name(tmp_path, format):
    names = ["README.csv", "_2019/a.csv", "_spare.csv", "license-keys.csv", "readme-typos.csv"]
    write_tables(tmp_path, names)
    write_tables(tmp_path, ["README.md", "LICENSE-MIT", "_SUCCESS", "_temporary/0.csv", ".fastnb/a.csv"])
    write_tables(tmp_path, ["dataset_info.json", "state.json", ".git/HEAD"])
    assert [text for text, _ in pairs(tmp_path, format=format)] == names


def test_a_hidden_class_is_read_only_by_name(tmp_path):
    for name in (".htaccess/1.txt", "nginx/1.txt", ".git/HEAD"):
        write(tmp_path / name, b"hi")
    with pytest.raises(ValueError, match=r"hidden folder '\.htaccess'"):
        pairs(tmp_path)
    assert pairs([f"{tmp_path}/*/", tmp_path / ".htaccess"]) == [("hi", "nginx"), ("hi", ".htaccess")]


def test_a_file_in_no_class_is_a_bad_record_unless_it_is_a_note(tmp_path):
    for name in ("ham/1.txt", "spam/1.txt", "README.txt"):
        write(tmp_path / name, b"hi")
    expected = pairs(tmp_path)
    assert expected == [("hi", "ham"), ("hi", "spam")]
    write(tmp_path / "offers.txt", b"win")
    with pytest.raises(ValueError, match=r"offers\.txt' is in no class's folder"):
        pairs(tmp_path)
    assert pairs(f"{tmp_path}/*/") == pairs(tmp_path, skip_bad_rows=True) == expected


def test_class_folders_may_be_given_one_by_one(tmp_path):
    write(tmp_path / "ham/1.txt", b"hi")
    write(tmp_path / "spam/1.txt", b"caf\xe9")
    found = pairs([f"{tmp_path}/ham/", tmp_path / "spam"], encoding_errors="replace")
    assert found == [("hi", "ham"), ("caf\ufffd", "spam")]


@pytest.mark.parametrize("n_good", [0, 3])
def test_skipping_is_advised_only_when_most_records_are_good(tmp_path, n_good):
    with pytest.raises(ValueError, match="label is empty") as error:
        pairs(write(tmp_path / "a.csv", b"text,label\n" + b"a,\n" * 2 + b"b,x\n" * n_good))
    assert ("skip_bad_rows" in str(error.value)) == bool(n_good)
