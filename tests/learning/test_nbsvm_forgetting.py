"""Forgetting many documents leaves the default model useful, and a correction can be taken back."""

import numpy as np
import pytest

import fastnb


def make_corpus(size, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(6, size=size)
    owners = np.where(random.random((size, 10)) < 0.3, labels[:, None], random.integers(12, size=(size, 10)))
    return [" ".join(f"w{owner}x{random.integers(20)}" for owner in row) for row in owners], labels


TEXTS, LABELS = make_corpus(600, 0)
UNSEEN, TRUTH = make_corpus(600, 1)


@pytest.mark.parametrize("size", [400, 10])
def test_forgetting_most_documents_is_no_worse_than_a_fit_on_the_rest(size):
    model = fastnb.TextClassifierCV().fit(TEXTS, LABELS)
    for start in range(200, 600, size):
        model.forget(TEXTS[start : start + size], LABELS[start : start + size])
    refitted = fastnb.TextClassifierCV().fit(TEXTS[:200], LABELS[:200])
    assert model.score(UNSEEN, TRUTH) > refitted.score(UNSEEN, TRUTH) - 0.03


def test_a_saved_correction_is_taken_back(tmp_path):
    model = fastnb.TextClassifierCV().fit(TEXTS, LABELS)
    before, wrong = model.predict_proba(UNSEEN), [(TRUTH[0] + 1) % 6]
    model.partial_fit(UNSEEN[:1], wrong).save(tmp_path / "model.fnb")
    restored = fastnb.load(tmp_path / "model.fnb").forget(UNSEEN[:1], wrong)
    assert np.allclose(restored.predict_proba(UNSEEN), before, atol=0.01)
