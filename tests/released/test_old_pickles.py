"""Pickles that a release made, and that are never made again: they open, answer alike and stay usable."""

import pickle
import re

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import fastnb

from .examples import answers, inputs_for, labels_for
from .records import FIXTURES, assert_alike, read_records

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

RECORDED = read_records("answers")
ESTIMATORS = [name for name in RECORDED if RECORDED[name]["class"] in set(fastnb.__all__) - {"Predictor"}]
CLASSIFIERS = [name for name in ESTIMATORS if not re.search("Vectorizer|unfitted|compact", name)]
INCREMENTAL = [name for name in CLASSIFIERS if not re.search("MultiLabel|refined", name)]


def unpickled(name):
    return pickle.loads((FIXTURES / f"{name}.pickle").read_bytes())


def test_every_pickle_has_answers():
    assert RECORDED
    assert {file.stem for file in FIXTURES.glob("*.pickle")} == set(RECORDED)


@pytest.mark.parametrize("name", RECORDED)
def test_it_answers_alike_and_pickles_again(name):
    for value in (unpickled(name), pickle.loads(pickle.dumps(unpickled(name)))):
        assert type(value).__name__ == RECORDED[name]["class"]
        assert RECORDED[name]["class"] in repr(value)
        assert_alike(answers(name, value), RECORDED[name]["answers"])


@pytest.mark.parametrize("name", [name for name in RECORDED if "params" in RECORDED[name]])
def test_it_keeps_its_arguments_and_clones(name):
    value = unpickled(name)
    for params in (value.get_params(), clone(value).get_params()):
        assert_alike({key: repr(item) for key, item in params.items()}, RECORDED[name]["params"])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_it_fits_again_as_its_clone_does(name):
    model = unpickled(name)
    data, fresh = (inputs_for(name), labels_for(name)), clone(model)
    assert_alike(answers(name, model.fit(*data)), answers(name, fresh.fit(*data)))


@pytest.mark.filterwarnings("ignore:.*calibrat")
@pytest.mark.parametrize("name", INCREMENTAL)
def test_it_learns_more(name):
    model = unpickled(name)
    model = getattr(model, "best_estimator_", model)
    model.partial_fit(inputs_for(name), labels_for(name))
    assert_allclose(model.class_count_ - 3, RECORDED[name]["answers"]["class_count_"])
    assert_allclose(model.predict_proba(inputs_for(name)).sum(axis=1), 1)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_it_saves_as_a_model_file(name, tmp_path):
    unpickled(name).save(tmp_path / "model.fnb")
    actual = answers(name, fastnb.load(tmp_path / "model.fnb"))
    for key in RECORDED[name]["answers"].keys() & {"labels", "log_proba", "spellings"}:
        assert_alike(actual[key], RECORDED[name]["answers"][key])
