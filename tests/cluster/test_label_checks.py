"""The labels of all the shards are judged together."""

from contextlib import nullcontext

import pytest

from fastnb._cluster.shards import file_shards
from fastnb._jobs.cluster_training import ClusterSource
from fastnb._models.text.counting import CountingTask
from fastnb._text.analysis import Analysis
from fastnb.io import read_corpus

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with distributed.Client(
        processes=False,
        n_workers=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    ) as client:
        yield client


@pytest.fixture
def count(client, tmp_path):
    def count_files(*files, known=(), **reading):
        for number, labels in enumerate(files):
            (tmp_path / f"{number}.csv").write_text("text,label\n" + "".join(f'word,"{x}"\n' for x in labels))
        corpus = read_corpus(str(tmp_path / "*.csv"), **reading)
        source = ClusterSource(lambda: nullcontext(client), file_shards(corpus), corpus, known=known)
        return source.count(CountingTask(Analysis(), 1), None)

    return count_files


@pytest.mark.parametrize(
    ("files", "known", "cause"),
    [
        ([["red"], ["Red"]], [], "two ways"),
        ([["red", "blue", "red"], ["Which colour?", "blue"]], [], "under the header"),
        ([["red"], ["bleu"]], ["red", "blue"], "mistyped 'blue'"),
    ],
)
def test_misread_labels_stop(count, files, known, cause):
    with pytest.raises(ValueError, match=cause):
        count(*files, known=known)
    assert count(*files, known=known, exact_labels=True).n_documents == sum(map(len, files))


def test_one_label_delimiter_serves_every_shard(count):
    statistics = count(["Food, Drink"], ["Travel|Sport"], multi_label=True)
    assert statistics.by_class.classes.tolist() == ["Food, Drink", "Sport", "Travel"]
