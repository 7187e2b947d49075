"""An old file or pickle keeps the defaults of the release that wrote it."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastnb
from fastnb._store import migrations, schema
from fastnb._store.archive import write_archive
from fastnb._store.model_file import read_model
from fastnb._store.training_input import TrainingInput

FIXTURES = Path(__file__).parents[1] / "fixtures"


def read_header(path):
    with np.load(path) as archive:
        return json.loads(archive["model.json"])


def unpickle(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.fnb")), ids=lambda path: path.stem)
def test_a_released_file_leaves_no_argument_to_todays_default(path):
    saved = read_model(path)
    expected = inspect.signature(getattr(fastnb, saved.estimator)).parameters.keys()
    assert expected - saved.arguments.keys() <= {"n_jobs"}


@pytest.mark.filterwarnings("ignore")
def test_a_released_pickle_leaves_no_argument_to_todays_default():
    estimators = [each for each in map(unpickle, FIXTURES.glob("*.pickle")) if hasattr(each, "get_params")]
    assert len(estimators) > 20
    for estimator in estimators:
        assert estimator.get_params(deep=False).keys() - vars(estimator).keys() == set(), type(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["TextClassifier", "TextClassifierCV"])
def test_an_old_pickle_ignores_a_changed_default(name, monkeypatch):
    monkeypatch.setattr(getattr(fastnb, name), "refine", True, raising=False)
    assert unpickle(FIXTURES / f"0.1.0-{name}.pickle").refine is False


def test_a_new_pickle_keeps_its_own_values():
    model = fastnb.TextClassifier(symbols=True).fit(["red", "blue"], [0, 1])
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.symbols, copy._training_input) == (True, TrainingInput())


def test_an_old_file_ignores_changed_defaults(monkeypatch):
    for kind in (fastnb.TextClassifier, schema.BY_NAME["Analysis"].kind):
        init = kind.__init__
        if init.__kwdefaults__:
            monkeypatch.setitem(init.__kwdefaults__, "symbols", True)
        else:
            monkeypatch.setattr(init, "__defaults__", (True,) * len(init.__defaults__))
    monkeypatch.setattr(TrainingInput.__new__, "__defaults__", (["other"],) * len(TrainingInput._fields))
    model = fastnb.load(FIXTURES / "v1-TextClassifier.fnb")
    assert (model.symbols, model._model.analysis.symbols) == (False, False)
    assert (model._training_input.text, model._training_input.mail_headers) == (None, "unfiltered")


@pytest.mark.parametrize("name", migrations.ABSENT_FIELDS)
def test_a_model_in_an_old_pickle_gets_what_an_old_file_gets(name):
    """Pickle fills a model's missing fields from its class, so those defaults must not change."""
    stored = schema.BY_NAME[name]
    parameters = inspect.signature(stored.kind).parameters.values()
    defaults = {field: own.default for field, own in zip(stored.fields.split(), parameters, strict=True)}
    assert migrations.ABSENT_FIELDS[name].items() <= defaults.items()


def test_an_old_model_is_saved_in_todays_format_with_every_field(tmp_path):
    fastnb.load(FIXTURES / "v1-TextClassifier.fnb").save(tmp_path / "new.fnb")
    header = read_header(tmp_path / "new.fnb")
    assert header["version"] == schema.FORMAT_VERSION
    assert list(header["model"]["fields"]) == schema.BY_NAME["TextModel"].fields.split()
    assert header["training_input"] == migrations.ABSENT_TRAINING_INPUT


@pytest.mark.parametrize("lost", ["refinement", "mail_headers"])
def test_a_file_of_todays_format_may_lack_nothing(lost, tmp_path):
    fastnb.TextClassifier().fit(["red", "blue"], [0, 1]).save(path := tmp_path / "model.fnb")
    header = read_header(path)
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive if name != "model.json"}
    header["model"]["fields"].pop(lost, None)
    header["training_input"].pop(lost, None)
    write_archive(header, arrays, path)
    with pytest.raises(ValueError, match="damaged"):
        fastnb.load(path)
