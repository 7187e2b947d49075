"""Lists of labels as other programs export them, and folders that hold more than data."""

import csv
import json

import pytest

from fastnb.cli._app import run
from fastnb.io import read_corpus


def save(path, labels):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        rows = [(f"word{n % len(labels)} other{n}", label) for n, label in enumerate(labels * 4)]
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def read_labels(path, **options):
    return [
        own for batch in read_corpus(path, multi_label=True, **options) for own in batch.labels.to_pylist()
    ]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (['{a,"b c"}', "{a}", "{}"], {}),
        (['{"a","b c",NULL}', "{a}", "{NULL}"], {"label_delimiter": ","}),
        (['c("a", "b c")', "a", "character(0)"], {}),
        (["a;#b c", ";#a;#", ""], {"label_delimiter": ";#"}),
        (["1;#a;#27;#b c", "1;#a", ""], {"label_delimiter": ";#"}),
    ],
)
def test_exported_lists_are_read(tmp_path, cells, options):
    assert read_labels(save(tmp_path / "a.csv", cells), **options)[:3] == [["a", "b c"], ["a"], []]


def test_hashtags_keep_their_mark(tmp_path):
    assert read_labels(save(tmp_path / "a.csv", ["#a;#b"]))[0] == ["#a", "#b"]


@pytest.mark.parametrize(
    ("cells", "flags", "advice"),
    [
        (["{a,b}", "{b}", "{c}"], [], "--multi-label"),
        (['c("a", "b")', "a", "b"], [], "--multi-label"),
        (["a;#b", "a", "b"], [], ";#"),
        (["a;#b", "a", "b"], ["--multi-label"], ";#"),
        (["[True, False]", "[False, True]"], [], "list"),
        (["[True, False]", "[False, True]"], ["--multi-label"], "false"),
        (["[ True False False]", "[False  True False]"], ["--multi-label"], "false"),
    ],
)
def test_training_stops_at_misread_lists(tmp_path, capsys, cells, flags, advice):
    assert run(["train", str(save(tmp_path / "a.csv", cells)), "-o", str(tmp_path / "m.fnb"), *flags])
    assert advice in capsys.readouterr().err
    assert not (tmp_path / "m.fnb").exists()


@pytest.mark.parametrize("name", ["m.fnb", "model.bin"])
@pytest.mark.parametrize("has_tables", [True, False])
def test_a_model_in_the_folder_is_passed_over(tmp_path, name, has_tables):
    for label in "ab":
        if has_tables:
            save(tmp_path / f"{label}.csv", ["x", "y"])
        else:
            (tmp_path / label).mkdir()
            (tmp_path / label / "1.txt").write_text(f"some {label * 3}")
    for _ in range(2):
        assert not run(["train", str(tmp_path), "-o", str(tmp_path / name), "--overwrite"])
    assert sum(len(batch.texts) for batch in read_corpus(tmp_path)) == (16 if has_tables else 2)


@pytest.mark.parametrize("names", [("trainset", "testset"), ("TRAINDATA", "devset")])
def test_splits_with_a_suffix_are_not_mixed(tmp_path, names):
    for name in names:
        save(tmp_path / f"{name}.csv", ["x", "y"])
    with pytest.raises(ValueError, match="different splits"):
        read_corpus(tmp_path)


def test_the_advised_path_leads_to_label_studios_choices(tmp_path):
    task = {"annotations": [{"id": 1, "result": [{"value": {"choices": ["a"]}}]}], "data": {"text": "hi"}}
    (path := tmp_path / "tasks.json").write_text(json.dumps([task]))
    with pytest.raises(ValueError, match=r"'data\.text'"):
        list(read_corpus(path))
    with pytest.raises(ValueError, match=r"'annotations\.result\.value\.choices'"):
        list(read_corpus(path, text="data.text"))
