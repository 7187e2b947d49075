import inspect
import json
from dataclasses import dataclass

import numpy as np
import pytest

import fastnb
from fastnb._store import migrations, model_file, schema
from fastnb._store.encoding import Encoder, decode
from fastnb.smoothing._checked import BUILT_IN


@pytest.mark.parametrize("stored", schema.STORED_TYPES, ids=lambda stored: stored.name)
def test_each_type_lists_all_its_arguments_and_checks_itself(stored):
    assert len(stored.fields.split()) == len(
        inspect.signature(schema.import_name(stored.unpack or stored.path)).parameters
    )
    assert f"{stored.kind.__module__}.{stored.kind.__qualname__}" == f"fastnb.{stored.path}"
    checks = hasattr(stored.kind, "check_stored") or hasattr(stored.kind, "__post_init__")
    assert checks or stored.unpack or stored.kind in BUILT_IN


def test_every_built_in_smoother_can_be_saved():
    assert set(BUILT_IN) <= {stored.kind for stored in schema.STORED_TYPES}


@dataclass
class Renamed:
    first: int
    later: int = 0


def test_fields_are_stored_under_the_schemas_names_even_at_their_defaults(monkeypatch):
    stored = schema.StoredType("Old", "_store.schema.Renamed", "one two")
    monkeypatch.setattr(schema, "Renamed", Renamed, raising=False)
    monkeypatch.setitem(schema.BY_NAME, "Old", stored)
    monkeypatch.setitem(schema.BY_PATH, f"{__name__}.Renamed", stored)
    encoded = Encoder().encode(Renamed(1), "")
    assert encoded == {"type": "Old", "fields": {"one": 1, "two": 0}}
    assert decode(encoded, None) == Renamed(1)


def test_a_migration_runs_on_older_files_only(tmp_path, monkeypatch):
    def double_alpha(header):
        header["model"]["fields"]["smoothing"]["fields"]["alpha"] *= 2
        return header

    classifier = fastnb.MultinomialNB().fit([[1, 0], [0, 1]], [0, 1])
    classifier.save(tmp_path / "old.fnb")
    monkeypatch.setitem(migrations.MIGRATIONS, 9, double_alpha)
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 9)
    classifier.save(tmp_path / "new.fnb")
    with np.load(tmp_path / "new.fnb") as archive:
        assert json.loads(archive["model.json"])["version"] == 9
    assert [fastnb.load(tmp_path / name)._model.smoothing.alpha for name in ("old.fnb", "new.fnb")] == [2, 1]
