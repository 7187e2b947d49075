import pytest

from fastnb.cli._app import run
from fastnb.cli._terminal import spell_as_flags


@pytest.mark.parametrize(
    "message, expected",
    [
        ("Pass `header=False` or `skip_bad_rows=True`.", "Pass --no-header or --skip-bad-rows."),
        ("such as `text=2, label=1`.", "such as --text 2 --label 1."),
        (
            "the file's `encoding='utf-16'`, a cell's `label`",
            "the file's --encoding utf-16, a cell's --label",
        ),
        ("took 'a `label` b'. Use `max_memory`.", "took 'a `label` b'. Use --max-memory."),
    ],
)
def test_arguments_become_flags(message, expected):
    assert spell_as_flags(message) == expected


@pytest.mark.parametrize("text", ["a `label` b", "it's `label` b", '"it\'s" `label` b', "\\' `label` \\"])
def test_excerpts_stay_as_they_are(text):
    for message in (f"a cell's quote (it starts {text!r})", f"not {text + ' ' * 60!r:.40}."):
        assert spell_as_flags(message) == message


@pytest.mark.parametrize("text", ["a `label` b", "it's `label` b", '"it\'s" `label` b', "a" * 58 + "\\"])
def test_arguments_after_a_cut_excerpt_become_flags(text):
    excerpt = f"{text + ' long' * 20!r:.60}"
    for start in (f"Not {excerpt}.", f"Not {excerpt} or {excerpt}."):
        assert spell_as_flags(f"{start} Use `max_memory`.") == f"{start} Use --max-memory."
        assert spell_as_flags(f"{start} Use `encoding='utf-16'`.") == f"{start} Use --encoding utf-16."


def test_errors_warnings_and_notes_name_flags(tmp_path, capsys):
    path = tmp_path / "my `label` file.csv"
    path.write_bytes(b"text,label\naa,x\nbb,y\n\xe9,x\n")
    train = ["train", str(path), "-o", str(tmp_path / "m.fnb")]
    assert run(train) == 1
    assert "pass --skip-bad-rows." in capsys.readouterr().err
    assert run([*train, "--no-header", "--text", "1", "--label", "2"]) == 1
    assert "Leave out --no-header," in capsys.readouterr().err
    assert run([*train, "--skip-bad-rows"]) == 0
    told = capsys.readouterr().err
    assert "such as --encoding cp1252." in told
    assert "my `label` file.csv" in told
