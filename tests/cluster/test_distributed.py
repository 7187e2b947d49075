"""A real cluster of two worker processes, on 127.0.0.1 only."""

import json
import os
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb._cluster import shards
from fastnb._jobs.cluster_training import ClusterSource
from fastnb._jobs.train import corpus_source
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._learning.sample import Limits
from fastnb._models.text.counting import CountingTask
from fastnb._text.analysis import Analysis
from fastnb.cli._app import run
from fastnb.distributed import fit_files, predict_files
from fastnb.io import read_corpus
from fastnb.io._label_checks import NO_DOCUMENTS
from tests.support import assert_same_model, make_texts, run_python

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TEXTS, NUMBERS = make_texts(700, 4, 400)
TABLE = pd.DataFrame({"id": range(700), "text": TEXTS, "label": [f"c{number}" for number in NUMBERS]})
MODEL = TextClassifier().fit(TEXTS, TABLE["label"].tolist())


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Seven files, named relative to a folder that the workers did not start in."""
    monkeypatch.chdir(tmp_path)
    for number in range(7):
        TABLE[100 * number : 100 * number + 100].to_csv(f"in{number}.csv", index=False)
    return "in*.csv"


def command(client, *arguments):
    return run([*arguments, "--scheduler", client.scheduler.address])


def assert_predicted(parts, model=MODEL, table=TABLE):
    result = pd.concat(map(pd.read_csv, parts))
    assert result["id"].tolist() == table["id"].tolist()
    assert_array_equal(result["label"], model.predict(table["text"]))


def in_view(folder="out"):
    return sorted(str(path.absolute()) for path in Path(folder).glob("part-*"))


def written(parts):
    return [(os.stat(part).st_ino, os.stat(part).st_mtime_ns) for part in parts]


@pytest.mark.parametrize(
    "settings", [{}, {"weighting": "tfidf", "ngram_range": (1, 2), "min_df": 3}, {"model": "bernoulli"}]
)
def test_the_model_is_one_machines(client, files, settings):
    Path("in7.csv").write_text("text,label\n")
    template = TextClassifier(**settings)
    fitted = fit_files(files, template)
    assert not template.__sklearn_is_fitted__()
    assert_same_model(fitted, template.fit(TEXTS, TABLE["label"].tolist()), TEXTS)


def test_parquet_is_split_by_row_group(client, files, monkeypatch):
    TABLE.to_parquet("all.parquet", row_group_size=50)
    monkeypatch.setattr(shards, "SHARD_BYTES", 15_000)
    (whole,) = shards.file_shards(read_corpus("all.parquet"))
    runs = [shard.source.row_groups for shard in shards.split_by_row_groups(whole)]
    assert len(runs) > 2
    assert [group for run in runs for group in run] == list(range(14))
    assert_same_model(fit_files("all.parquet"), MODEL, TEXTS)


def test_a_dask_dataframe(client, files):
    frame = dd.from_pandas(TABLE.astype({"label": "category"}), npartitions=5)
    assert_same_model(fit_files(frame), MODEL, TEXTS)
    parts = predict_files(MODEL, frame[frame["id"] >= 200], "out", keep="id")  # the first is empty
    assert len(parts) == 5
    assert_predicted(parts, table=TABLE[200:])
    with pytest.raises(ValueError, match=r"partition \d: there is no column 'body'"):
        fit_files(frame, text="body")
    with pytest.raises(TypeError, match="Dask DataFrame"):
        fit_files(TABLE)


def test_urls(client, files, tmp_path):
    url = f"file://{tmp_path}"
    assert_same_model(fit_files(f"{url}/{files}"), MODEL, TEXTS)
    parts = predict_files(MODEL, f"{url}/{files}", f"{url}/out", keep="id")
    assert_predicted(parts)
    before = written(in_view())
    assert predict_files(MODEL, f"{url}/{files}", f"{url}/out", keep="id") == parts
    assert written(in_view()) == before


def test_urls_on_one_machine(files, tmp_path, capsys):
    TABLE[:300].to_parquet("memory://corpus/a.parquet")
    TABLE[300:].to_csv("memory://corpus/b.csv.gz", index=False)
    assert run(["train", "memory://corpus/*", "--no-refine", "-o", "m.fnb"]) == 0
    assert_same_model(fastnb.load("m.fnb"), MODEL, TEXTS)
    with pytest.raises(ValueError, match="with a glob"):
        read_corpus("memory://corpus")
    with pytest.raises(FileNotFoundError, match=r"memory://corpus/c\.csv"):
        read_corpus("memory://corpus/c.csv")
    assert run(["predict", "m.fnb", f"file://{tmp_path}/in0.csv", "-o", "in0.csv"]) == 1
    assert "also an input" in capsys.readouterr().err
    assert run(["train", "in0.csv", "-o", "memory://m.fnb"]) == 2
    assert "must be local" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["~/in0.csv", "file://~/in0.csv", "local://~/in*.csv"])
def test_an_input_is_not_overwritten_under_another_name(files, tmp_path, monkeypatch, capsys, source):
    monkeypatch.setenv("HOME", str(tmp_path))
    before = Path("in0.csv").read_bytes()
    assert run(["train", source, "-o", "in0.csv"]) == 1
    assert "also an input" in capsys.readouterr().err
    assert Path("in0.csv").read_bytes() == before


def test_a_tilde_in_the_output_is_the_home_folder(client, files, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert predict_files(MODEL, files, "~/out") == in_view()
    assert not Path("~").exists()


def test_a_tuned_classifier_predicts(client, files):
    tuned = TextClassifierCV().fit(TEXTS[:40], TABLE["label"][:40])
    assert_predicted(predict_files(tuned, files, "out", keep="id"), tuned)


def test_parts_hold_the_scores_of_a_class(client, files):
    parts = predict_files(MODEL, files, "out.parquet", classes=MODEL.classes_[1], known_share=True, keep="id")
    table = pd.concat(map(pd.read_parquet, parts))
    expected = MODEL.predict_proba(TABLE["text"][table["id"].astype(int)])[:, 1]
    assert table["class_probability"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    assert table["known_share"].tolist() == MODEL.known_share(TABLE["text"][table["id"].astype(int)]).tolist()


def test_parts_are_compressed_as_the_folder_is_named(client, files):
    predict_files(MODEL, files, "out.jsonl.gz", top_k=2)  # stale parts, which the next job must know as parts
    parts = predict_files(MODEL, files, "out.jsonl.gz", keep="id")
    assert sorted(map(str, Path("out.jsonl.gz").resolve().glob("part-*"))) == parts
    table = pd.concat(pd.read_json(part, lines=True, compression="gzip") for part in parts)
    assert table["label"].tolist() == MODEL.predict(TABLE["text"][table["id"]]).tolist()


def test_empty_partitions_and_categorical_labels(client, files):
    frame = dd.from_pandas(TABLE.astype({"label": "category"}), npartitions=3)
    frame, table = frame[frame["id"] >= 400], TABLE[400:]
    assert_same_model(fit_files(frame), TextClassifier().fit(table["text"], table["label"]), TEXTS)
    predict_files(MODEL, frame, "out.parquet", keep="id")
    assert pd.read_parquet("out.parquet")["id"].astype(int).tolist() == table["id"].tolist()


@pytest.mark.parametrize("threshold", ["0.9", -1, 90])
def test_a_bad_threshold_is_named(files, threshold):
    with pytest.raises(ValueError, match="min_probability must be from 0 to 1"):
        predict_files(MODEL, files, "out", min_probability=threshold)


def test_a_rerun_writes_only_what_is_missing_or_changed(client, files):
    first = predict_files(MODEL, files, "out", keep="id")
    assert_predicted(first)
    before = written(first)
    os.remove(first[2])
    old = os.stat("in5.csv")
    changed = pd.concat([TABLE[:500], TABLE[500:600][::-1], TABLE[600:]])
    changed[500:600].to_csv("in5.csv", index=False)
    os.utime("in5.csv", ns=(old.st_atime_ns, old.st_mtime_ns))  # the same size and time
    second = predict_files(MODEL, files, "out", keep="id")
    assert [n for n, stamp in enumerate(written(second)) if stamp != before[n]] == [2, 5]
    assert in_view() == second
    assert_predicted(second, table=changed)

    before = written(second)
    with pytest.raises(ValueError, match="another input"):
        predict_files(MODEL, ["in6.csv", "in1.csv", "in6.csv"], "out", keep="id")
    assert written(second) == before
    third = predict_files(MODEL, ["in6.csv", "in1.csv", "in6.csv"], "out", keep="id", overwrite=True)
    assert written(third)[:2] == [before[6], before[1]]
    assert in_view() == third
    assert_predicted(third, table=pd.concat([TABLE[600:], TABLE[100:200], TABLE[600:]]))


def test_another_model_or_option_replaces_every_part(client, files):
    MODEL.save("m.fnb")
    first = predict_files("m.fnb", files, "out", keep="id")
    other = TextClassifier().fit(TEXTS, TABLE["label"].tolist()[::-1])
    other.save("m.fnb")
    second = predict_files("m.fnb", files, "out", keep="id")
    assert_predicted(second, other)
    third = predict_files("m.fnb", files, "out", keep="id", top_k=2)
    assert len({*first, *second, *third}) == 21
    assert in_view() == third
    assert "label_2" in pd.read_csv(third[0])


def test_a_failed_job_shows_no_stale_part_and_loses_none(client, files):
    parts = predict_files(MODEL, files, "out", keep="id")
    before = written(parts)
    with pytest.raises(ValueError, match="no column 'typo'"):
        predict_files(MODEL, files, "out", keep="typo")
    assert os.listdir("out") == [".fastnb"]
    assert written(predict_files(MODEL, files, "out", keep="id")) == before
    assert Path("out/_SUCCESS").exists()


def test_an_edited_part_stops_a_rerun(client, files):
    part = Path(predict_files(MODEL, "in0.csv", "out")[0])
    part.write_bytes(edited := part.read_bytes().upper())
    with pytest.raises(ValueError, match="has changed"):
        predict_files(MODEL, "in0.csv", "out", top_k=2)
    assert part.read_bytes() == edited


def test_training_sees_a_changed_file(client, files):
    fit_files(files)
    Path("in0.csv").write_text("text,label\nnew words,fresh\nmore words,fresh\n")
    assert "fresh" in fit_files(files).classes_


def test_a_file_that_changes_during_its_task_is_refused(files):
    (shard,) = shards.file_shards(read_corpus("in0.csv"))
    with pytest.raises(ValueError, match="changed during the job"):
        shard.read(lambda corpus: Path("in0.csv").write_text("text,label\n"))


def test_labels_are_judged_on_the_whole_corpus(client, files):
    for number in range(3):
        pd.DataFrame({"text": TEXTS, "label": range(700)}).to_csv(f"many{number}.csv", index=False)
    assert len(fit_files("many*.csv").classes_) == 700
    with pytest.raises(ValueError, match="looks like an id"):
        fit_files(files, label="id")


def test_skipped_rows_reach_the_user(client, files):
    Path("in7.csv").write_text("text,label\nno label,\nlabelled,c0\n")
    Path("in8.csv").write_text("text,label\nno label,\n")
    with pytest.raises(ValueError, match=r"in[78]\.csv, record 1: its label is empty"):
        fit_files(files)
    with pytest.warns(UserWarning) as caught:
        fit_files(files, skip_bad_rows=True)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "skipped: 2" in messages


def test_the_memory_budget_reaches_the_tasks(client, files):
    for number in range(2):
        texts = [f"common rare{number}x{row}" for row in range(60_000)]
        pd.DataFrame({"text": texts, "label": ["a", "b"] * 30_000}).to_csv(f"wide{number}.csv")
    with pytest.warns(UserWarning, match="memory budget"):
        fitted = fit_files("wide*.csv", TextClassifier(max_memory="10MB"))
    assert fitted.max_undercount_ > 0
    assert "common" in fitted.vocabulary_


def test_the_command_line(client, files, capsys):
    code = (
        f"import os, sys; from fastnb.cli._app import run; os.chdir({os.getcwd()!r});"
        f"assert run(['train', {files!r}, '-o', 'm.fnb', '--scheduler', {client.scheduler.address!r}]) == 0;"
        "assert 'sklearn' not in sys.modules"
    )
    run_python(code)
    assert run(["train", files, "-o", "local.fnb"]) == 0
    assert Path("m.fnb").read_bytes() == Path("local.fnb").read_bytes()

    Path("in7.csv").write_text("id,text\n1,far,too,many\n")
    flags = ["--keep", "id", "--top-k", "2", "--skip-bad-rows"]
    assert run(["predict", "m.fnb", files, "-o", "local.jsonl", *flags]) == 0
    for summary in ("700 rows in 8 parts.", "8 from an earlier run"):
        capsys.readouterr()
        assert command(client, "predict", "m.fnb", files, "-o", "out.jsonl", *flags) == 0
        messages = capsys.readouterr().err
        assert summary in messages
        assert "Skipped 1 bad record" in messages
    joined = "".join(Path(part).read_text() for part in in_view("out.jsonl"))
    assert joined == Path("local.jsonl").read_text()
    assert json.loads(joined.splitlines()[-1])["id"] == "699"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train - -o new.fnb", "cannot read standard input"),
        ("predict m.fnb -o out", "cannot read standard input"),
        ("predict m.fnb in0.csv", "Name a folder with -o"),
        ("predict m.fnb in0.csv -o in1.csv", "is a file"),
        ("predict m.fnb in0.csv -o .", "overlaps the input"),
        ("predict m.fnb in0.csv -o taken", "holds other files"),
        ("predict in1.csv in0.csv -o out", "in1.csv"),
    ],
)
def test_refusals(client, files, capsys, arguments, message):
    MODEL.save("m.fnb")
    os.makedirs("taken/mine")
    before = sorted(Path().rglob("*"))
    assert command(client, *arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert sorted(Path().rglob("*")) == before


def test_calibrating_afterwards_and_updating(client, files):
    assert command(client, "train", "in[0-3].csv", "--no-refine", "-o", "m.fnb") == 0
    assert run(["train", "in[45].csv", "--update", "m.fnb", "--calibrate", "-o", "m.fnb"]) == 0
    assert command(client, "train", "in6.csv", "--update", "m.fnb", "-o", "m.fnb") == 0
    fitted = fastnb.load("m.fnb")
    assert_array_equal(fitted.feature_count_, MODEL.feature_count_)
    assert fitted._model.temperature is not None


def sample_of(source, limits):
    with source.fill_reservoir(reservoir := DocumentReservoir(5, limits)):
        return reservoir.sample()


@pytest.mark.parametrize("limits", [Limits(150, 10**6), Limits(700, 2000)])
def test_the_sample_is_one_machines(client, files, limits):
    Path("in7.csv").write_text("text,label\n")
    corpus = read_corpus(files)
    source = ClusterSource(lambda: nullcontext(client), shards.file_shards(corpus), corpus)
    with corpus_source(corpus).fill_reservoir(here := DocumentReservoir(5, limits)):
        expected = here.sample()
    assert 1 < len(expected.texts) < 700

    source.count(CountingTask(Analysis()), while_counting := DocumentReservoir(5, limits))
    for sample in (sample_of(source, limits), while_counting.sample()):
        assert sample.texts == expected.texts
        assert_array_equal(*(each.labels.classes[each.labels.codes] for each in (sample, expected)))


@pytest.mark.parametrize(
    "flags",
    [
        "--no-refine --tune",
        "--no-refine --calibrate",
        "--model complement --refine",
        "--model complement --tune --refine",
    ],
)
def test_one_file_gives_the_model_of_one_machine(client, files, flags):
    arguments = ["train", "in0.csv", *flags.split(), "-o"]
    assert command(client, *arguments, "cluster.fnb") == run([*arguments, "local.fnb"]) == 0
    model = fastnb.load("cluster.fnb")._model
    assert (model.refinement if "--refine" in flags else model.temperature) is not None
    assert_array_equal(*(fastnb.load(name).predict_proba(TEXTS) for name in ("cluster.fnb", "local.fnb")))


@pytest.mark.parametrize("flags", ["", "--scoring f1_macro", "--ngram-range 1,2 --min-df 2"])
def test_the_default_model_is_one_machines(client, files, flags):
    Path("in7.csv").write_text("text,label\n")
    arguments = ["train", "in[0-47].csv", *flags.split(), "-o"]
    assert command(client, *arguments, "cluster.fnb") == run([*arguments, "local.fnb"]) == 0
    assert Path("cluster.fnb").read_bytes() == Path("local.fnb").read_bytes()
    arguments = ["train", "in[56].csv", "--update", "local.fnb", "-o"]
    assert command(client, *arguments, "cluster.fnb") == run([*arguments, "local.fnb"]) == 0
    assert_array_equal(*(fastnb.load(name).predict_proba(TEXTS) for name in ("cluster.fnb", "local.fnb")))


@pytest.mark.parametrize("template", [TextClassifierCV(), TextClassifier(refine=True)])
def test_the_default_model_in_python(client, files, template):
    table = TABLE.sort_values("label", ignore_index=True)  # so a partition lacks some classes
    fitted = fit_files(dd.from_pandas(table, npartitions=5, sort=False), template)
    expected = clone(template).fit(table["text"], table["label"])
    assert_array_equal(fitted.predict_proba(TEXTS), expected.predict_proba(TEXTS))
    assert_predicted(predict_files(fitted, files, "out", keep="id"), expected)


def test_several_labels(client, files):
    TABLE[:100].assign(label=TABLE["label"] + "|" + TABLE["label"].shift(1)).to_csv("tags.csv", index=False)
    TABLE[100:120].assign(label="").to_csv("untagged.csv", index=False)
    Path("empty.csv").write_text("text,label\n")
    arguments = ["train", "--multi-label", "tags.csv", "-o"]
    assert command(client, *arguments, "cluster.fnb") == run([*arguments, "local.fnb"]) == 0
    assert_array_equal(*(fastnb.load(name).predict_proba(TEXTS) for name in ("cluster.fnb", "local.fnb")))

    arguments += ["m.fnb", "untagged.csv", "empty.csv", "in2.csv"]
    assert command(client, *arguments) == run([*arguments[:4], "local.fnb", *arguments[5:]]) == 0
    model = fastnb.load("m.fnb")
    assert_array_equal(model.class_count_, fastnb.load("local.fnb").class_count_)
    parts = predict_files(model, files, "out", output_format="parquet")
    assert list(map(sorted, pd.concat(map(pd.read_parquet, parts))["labels"])) == model.predict(TEXTS)


@pytest.mark.parametrize("refine", [False, True])
def test_tuning_in_python(client, files, refine):
    template = TextClassifierCV(refine=refine, fixed={"ngram_range": (1, 1)})
    tuned = fit_files(files, template)
    assert not template.__sklearn_is_fitted__()
    again = fit_files(files, TextClassifier(**tuned.best_params_))
    assert tuned.class_count_.sum() == 700
    assert again._model.estimation.refine == refine
    assert_array_equal(tuned.predict_proba(TEXTS), again.predict_proba(TEXTS))


def test_sampling_checks_the_labels_and_reports_bad_records_once(client, files, capsys):
    Path("empty.csv").write_text("text,label\n")
    assert command(client, "train", "empty.csv", "--tune", "-o", "m.fnb") == 1
    assert NO_DOCUMENTS in capsys.readouterr().err
    Path("in7.csv").write_text("text,label\nno label,\n")
    assert command(client, "train", "in[07].csv", "--tune", "--skip-bad-rows", "-o", "m.fnb") == 0
    assert capsys.readouterr().err.count("in7.csv") == 1


def test_one_label_for_all(client, files):
    assert command(client, "train", "in[01].csv", "--as", "spam", "-o", "m.fnb") == 0
    assert command(client, "train", "in2.csv", "--as", "ham", "--update", "m.fnb", "-o", "m.fnb") == 0
    assert fastnb.load("m.fnb").class_count_.tolist() == [100, 200]


def test_an_unreachable_scheduler(files, capsys):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        closed.bind(("127.0.0.1", 0))  # held, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert run(["train", files, "-o", "m.fnb", "--scheduler", address]) == 1
    assert f"Cannot reach a Dask scheduler at {address!r}" in capsys.readouterr().err


def test_a_missing_extra(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"fastnb\[dask\]"):
        fit_files(files)


def with_a_death(client, job, folder):
    """Run the job, and end the process of the first worker that takes a second batch, in mid-task."""
    died = str(folder / "died")

    def arm():
        from fastnb.io._corpus import Corpus

        original, n_read = Corpus.__iter__, []

        def batches(corpus):
            for batch in original(corpus):
                yield batch
                n_read.append(1)
                if len(n_read) == 2:
                    try:
                        os.mkdir(died)
                    except FileExistsError:
                        continue
                    os._exit(9)

        Corpus.__iter__ = batches

    client.run(arm)
    result = job()
    assert os.path.exists(died)
    client.wait_for_workers(2, timeout=30)
    return result


def test_training_survives_a_dead_worker(client, files, tmp_path):
    assert_same_model(with_a_death(client, lambda: fit_files(files, client=client), tmp_path), MODEL, TEXTS)


def test_prediction_survives_a_dead_worker(client, files, tmp_path):
    parts = with_a_death(
        client, lambda: predict_files(MODEL, files, "out", client=client, keep="id"), tmp_path
    )
    assert in_view() == parts
    assert_predicted(parts)
    assert all(name.endswith((".receipt", "lock")) for name in os.listdir("out/.fastnb"))
