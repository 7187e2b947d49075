"""Documents that a model has learnt already are no evidence for the threshold that an update sets."""

from pathlib import Path

import pytest

import fastnb
from fastnb._models.nbsvm import vocabulary

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAIN, TEST = EXAMPLES / "tickets-train.csv", EXAMPLES / "tickets-test.csv"


@pytest.mark.parametrize("most_terms", [vocabulary.MANY_TERMS, 100], ids=["all terms", "rare pairs dropped"])
def test_only_the_new_part_of_a_growing_export_counts(tmp_path, monkeypatch, most_terms):
    monkeypatch.setattr("fastnb._learning.nbsvm.fitting.MANY_TERMS", most_terms)
    fastnb.train_files(TRAIN, old := tmp_path / "old.fnb")
    with pytest.raises(ValueError, match="may have learnt it before"):
        fastnb.train_files(TRAIN, update=old, precision=0.8)
    fastnb.train_files([TRAIN, TEST], new := tmp_path / "new.fnb", update=old, precision=0.8)
    assert 50 < fastnb.load(new)._card.threshold.n_documents <= 92
