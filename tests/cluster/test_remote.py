"""Remote stores, alone and under a cluster of threads."""

import glob
import traceback

import pandas as pd
import pytest

from fastnb import TextClassifier
from fastnb._cluster import shards, versions
from fastnb._cluster.notes import ReaderWarnings
from fastnb._jobs import cluster_training as training
from fastnb._models.text.counting import CountingTask
from fastnb._text.analysis import Analysis
from fastnb.cli._app import run
from fastnb.distributed import fit_files, predict_files
from fastnb.io import _store_errors, read_corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._sources import Source, find_sources
from tests.support import assert_same_model

distributed = pytest.importorskip("distributed")

TABLE = pd.DataFrame({"text": ["win cash", "lunch at noon"] * 5, "label": ["spam", "ham"] * 5})
CSV = TABLE.to_csv(index=False).encode()
MODEL = TextClassifier().fit(TABLE["text"].tolist(), TABLE["label"].tolist())


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(_store_errors, "RETRY_SECONDS", (0, 0))


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(
        processes=False,
        protocol="tcp://",
        n_workers=1,
        threads_per_worker=1,
        scheduler_kwargs=scheduler,
        **local,
    ) as client:
        yield client


def count(url):
    return sum(len(batch.texts) for batch in read_corpus(url))


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://SECRET@h/a.csv?SECRET#SECRET", "https://h/a.csv"),
        ("http://h:80/a.csv?to=a@b&SECRET", "http://h:80/a.csv"),
        ("ftp://ann:SE/C@RET@h:21/a@b.csv", "ftp://ann@h:21/a@b.csv"),
        ("zip://a.csv::https://h/b.zip?k=SECRET", "zip://a.csv::https://h/b.zip"),
        ("abfs://box@account/a?.csv?sig=SECRET", "abfs://box@account/a?.csv"),
        ("what?a=b.csv", "what?a=b.csv"),
    ],
)
def test_names_hold_no_secret(url, name):
    assert Source(url).name == name
    assert Source(url).file_name.endswith(".csv")
    assert "SECRET" not in repr(Source(url))


@pytest.mark.parametrize("has_ranges", [True, False])
def test_http(web, has_ranges):
    web.has_ranges = has_ranges
    web.files["/a.csv"] = b"text,label\n" + (b"word " * 204 + b",ham\n") * 12288
    web.files["/a.parquet"] = pd.concat([TABLE] * 2000).to_parquet(compression=None, use_dictionary=False)
    web.files["/empty.csv"] = b""
    sizes = [count(f"http://{web.host}{path}?token=[SECRET]") for path in web.files]
    assert sizes == [12288, 20000, 0]


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (401, PermissionError, "401 Unauthorized"),
        (403, PermissionError, "403 Forbidden"),
        (404, FileNotFoundError, "No such file"),
        (503, ConnectionError, "503 Service Unavailable"),
    ],
)
@pytest.mark.parametrize("path", ["a.csv?token=SECRET", "*.csv"])
def test_http_errors(web, tmp_path, capsys, status, kind, cause, path):
    web.failure = lambda request: status
    url = f"http://ann:SECRET@{web.host}/{path}"
    with pytest.raises(kind, match=cause) as caught:
        count(url)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))
    assert run(["train", url, "-o", str(tmp_path / "m.fnb")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "SECRET" not in line


@pytest.mark.parametrize("pattern", ["**/*.csv", "*/*.csv", ".old/*.csv", "**/.*.csv", "**"])
def test_a_glob_keeps_the_login_and_matches_as_a_local_one(ftp, tmp_path, pattern):
    for name in ("a.csv", ".b.csv", "new/c.csv", ".old/d.csv", "new/.old/e.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(CSV)
    root = f"ftp://ann:SECRET@{ftp}/"
    local = sorted(name for name in glob.glob(pattern, root_dir=tmp_path, recursive=True) if ".csv" in name)
    assert [source.path for source in find_sources([root + pattern])] == [root + name for name in local]
    assert count(root + pattern) == 10 * len(local)


def test_a_missing_ftp_file(ftp):
    with pytest.raises(FileNotFoundError, match=r"ann@127.*/a\.csv"):
        count(f"ftp://ann:SECRET@{ftp}/a.csv")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("info {site}/m.fnb{query}", "must be local"),
        ("evaluate m.fnb a.csv --plot {site}/a.png{query}", "must be local"),
        ("predict m.fnb {site}/a.parquet{query} --format document", "is a Parquet table"),
        ("predict m.fnb {site}/a.eml{query} --keep path", "/a.eml,"),
    ],
)
def test_commands_print_no_secret(web, tmp_path, monkeypatch, capsys, command, shown):
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.fnb")
    web.files.update({"/a.parquet": TABLE.to_parquet(), "/a.eml": b"Subject: cash\n\nwin\n"})
    run(command.format(site=f"http://{web.host}", query="?token=SECRET").split())
    printed = "".join(capsys.readouterr())
    assert shown in printed and "SECRET" not in printed


def test_http_takes_no_results(web, client, tmp_path):
    (tmp_path / "a.csv").write_bytes(CSV)
    with pytest.raises(OSError, match="read-only"):
        predict_files(MODEL, tmp_path / "a.csv", f"http://{web.host}/out", client=client)


def test_parts_are_named_without_the_password(ftp, client, tmp_path):
    (tmp_path / "a.csv").write_bytes(CSV)
    (part,) = predict_files(MODEL, tmp_path / "a.csv", f"ftp://ann:SECRET@{ftp}/out", client=client)
    assert len(pd.read_csv(part.replace(f"ftp://ann@{ftp}", str(tmp_path)))) == 10


def test_a_task_retries_and_ignores_fresh_signatures(web, client):
    web.files["/a.csv"] = CSV
    failures = [503, 503]
    web.failure = lambda request: failures.pop() if failures and "Range" in request.headers else None
    assert_same_model(fit_files(f"http://{web.host}/signed/a.csv", client=client), MODEL, ["cash at noon"])
    assert not failures


def test_a_changed_etag_stops_the_job(web, client, caplog):
    web.files["/a.csv"] = CSV
    web.failure = lambda request: "Range" in request.headers and web.files.update({"/a.csv": CSV.upper()})
    url = f"http://{web.host}/a.csv?token=SECRET"
    with pytest.raises(ValueError, match=r"a\.csv changed during the job"):
        fit_files(url, client=client)
    assert "SECRET" not in str(client.get_worker_logs()) + caplog.text


@pytest.mark.parametrize("url", ["s3://bucket/a.csv", "s3://bucket/*.csv"])
def test_missing_credentials(moto, monkeypatch, url):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setattr(type(moto.store), "cachable", False)
    type(moto.store).clear_instance_cache()
    with pytest.raises(PermissionError, match="Unable to locate credentials"):
        count(url)


@pytest.mark.parametrize("url", ["s3://bucket/a.csv", "s3://bucket/*.csv"])
@pytest.mark.parametrize(("status", "kind"), [(403, PermissionError), (503, ConnectionError)])
def test_s3_errors(moto, monkeypatch, request, url, status, kind):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(type(moto.store), "retries", 1)
    monkeypatch.setattr(type(moto.store), "cachable", False)
    type(moto.store).clear_instance_cache()
    moto.refusals.append(status)
    request.addfinalizer(moto.refusals.clear)
    with pytest.raises(kind, match=f"answered {status}"):
        count(url)


def test_the_client_only_glances_at_a_large_file(moto, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100_000)
    moto.store.pipe("bucket/large/a.csv", CSV * 10_000)
    table = pd.concat([TABLE] * 10_000)
    parquet = table.to_parquet(compression=None, use_dictionary=False, row_group_size=25_000)
    moto.store.pipe("bucket/large/b.parquet", parquet)
    whole, split = shards.file_shards(read_corpus("s3://bucket/large/*"))
    moto.sent.clear()
    assert len(shards.split_by_row_groups(whole)) == 1
    assert 0 < sum(moto.sent) < 20_000
    assert len(shards.split_by_row_groups(split)) == 4
    assert sum(moto.sent) < 120_000  # pyarrow asks for the last 64 KiB


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_output_name_is_no_glob(moto, client, format):
    moto.store.pipe("bucket/in[1].csv", CSV)
    for top_k in (1, 2):
        output = f"s3://bucket/out[1].{format}"
        (part,) = predict_files(MODEL, "s3://bucket/in[1].csv", output, client=client, top_k=top_k)
        with moto.store.open(part) as file:
            assert getattr(pd, f"read_{format}")(file)["label"].tolist() == TABLE["label"].tolist()


def test_the_command_line_on_s3(moto, client, tmp_path, capsys):
    moto.store.pipe({"bucket/lake/a/b.csv": CSV, "bucket/lake/.old/b.csv": CSV})
    model, cluster = str(tmp_path / "m.fnb"), ["--scheduler", client.scheduler.address]
    assert run(["train", "s3://bucket/lake/**/*.csv", "-o", model, *cluster]) == 0
    for output in ("s3://bucket/run[1]", str(tmp_path / "run[1]")):
        assert run(["predict", model, "s3://bucket/lake/**", "-o", output, *cluster]) == 0
        assert "10 rows in 1 part" in capsys.readouterr().err


def test_a_mistyped_bucket_is_refused(moto, client, tmp_path):
    (tmp_path / "a.csv").write_bytes(CSV)
    with pytest.raises(ValueError, match="bucket that does not exist"):
        predict_files(MODEL, tmp_path / "a.csv", "s3://bukcet/out", client=client)
    assert moto.store.ls("", refresh=True) == ["bucket"]


def test_a_worker_with_another_version_is_refused(client, tmp_path, monkeypatch):
    pytest.importorskip("Stemmer")
    (path := tmp_path / "a.csv").write_bytes(CSV)
    monkeypatch.setattr(versions, "version", lambda package: "0.9")
    assert_same_model(fit_files(path, client=client), MODEL, ["cash at noon"])
    with pytest.raises(ValueError, match=r"worker tcp://127.* has PyStemmer .* PyStemmer 0\.9"):
        fit_files(path, TextClassifier(stemmer="english"), client=client)
    monkeypatch.setattr(versions, "__version__", "0.0.1")
    with pytest.raises(ValueError, match=r"has fastnb .* fastnb 0\.0\.1"):
        predict_files(MODEL, path, tmp_path / "out", client=client)
    assert not (tmp_path / "out").exists()
    (shard,) = shards.file_shards(read_corpus(path))
    with pytest.raises(ValueError, match="has fastnb"):  # as on a worker that joins late
        client.compute(shard.task(versions.needed_versions(Analysis()), repr)).result()


def test_dask_knows_the_size_of_counts(tmp_path):
    from dask.sizeof import sizeof

    (path := tmp_path / "a.csv").write_text("text,label\n" + "".join(f"w{n},a\n" for n in range(20_000)))
    counted = training._read_shard(
        CountingTask(Analysis(), 1), None, None, *shards.file_shards(read_corpus(path))
    )
    assert 20_000 * 24 < sizeof(counted) < 20_000 * 80
    assert sizeof(training.ShardResult(LabelTally(), ReaderWarnings(), None, None)) < 2000
