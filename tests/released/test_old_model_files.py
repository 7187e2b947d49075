"""Files that were saved once and are never saved again: every release must open them and answer alike.

predictions.json holds, for each file, some queries and what the classifier answered before it was saved.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastnb
from fastnb._store.schema import BY_NAME, ESTIMATORS
from fastnb.smoothing._base import Smoother

FIXTURES = Path(__file__).parents[1] / "fixtures"
UNRELEASED_TYPES = {
    "CorpusTotals",
    "Conventions",
    "RecentScores",
    "NbsvmModel",
    "NbsvmStatistics",
    "TermTable",
    "SvmState",
    "ScoreSettings",
    "CompactNbsvmModel",
    "NbsvmMultiLabelModel",
    "Recalibration",
    "CompactNbsvmMultiLabelModel",
}
RECORDED = json.loads((FIXTURES / "predictions.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RECORDED)
def test_the_answers_are_those_recorded(name):
    model, recorded = fastnb.load(FIXTURES / name), RECORDED[name]
    assert type(model).__name__ == recorded["estimator"]
    assert model.predict(recorded["queries"]).tolist() == recorded["labels"]
    assert_allclose(model.predict_log_proba(recorded["queries"]), recorded["log_proba"], rtol=0, atol=1e-9)


def test_every_estimator_and_record_has_a_file():
    assert {recorded["estimator"] for recorded in RECORDED.values()} == ESTIMATORS
    headers = b""
    for name in RECORDED:
        with np.load(FIXTURES / name) as archive:
            headers += archive["model.json"]
    assert [
        kind
        for kind in BY_NAME
        if kind not in UNRELEASED_TYPES
        and not issubclass(BY_NAME[kind].kind, Smoother)
        and f'"{kind}"'.encode() not in headers
    ] == []


def test_a_version_1_text_model_can_still_change():
    model = fastnb.load(FIXTURES / "v1-TextClassifier.fnb")
    assert model.predict_proba(["red red"])[0, 0] == pytest.approx(25 / 29)
    assert model.forget(["blue green"], ["b"]).vocabulary_ == {"blue": 0, "red": 1}
