import functools
import gc
import gzip
import inspect
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastnb._models.text import counting as text_counting

text_counting.THREAD_EFFORT = 1  # so that small corpora are counted in threads too
settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")
gc.set_threshold(50_000)  # at Python's default, collecting garbage takes a twelfth of the run


def pytest_collection_finish():
    """Exempt the imported modules and the collected tests from later garbage collections."""
    gc.freeze()


def pytest_runtest_setup(item):
    is_affected = "CategoricalNB" in item.name and "check_positive_only_tag" in item.name
    if is_affected and "X -= X.mean()\n" in inspect.getsource(item.callspec.params["check"].func):
        pytest.skip("in this scikit-learn, the check itself fails on whole numbers")


@pytest.fixture(scope="session")
def corpus():
    """A reader of the real corpora: corpus("20news-train") gives (texts, labels)."""
    folder = os.environ.get("FASTNB_DATA")
    if not folder:
        pytest.skip("needs the real corpora: set FASTNB_DATA to the folder of *.jsonl.gz files")

    @functools.cache
    def read(name):
        with gzip.open(Path(folder, f"{name}.jsonl.gz")) as lines:
            records = [json.loads(line) for line in lines]
        return [record["text"] for record in records], [record["label"] for record in records]

    return read
