"""Classes that have only a description: what is learnt, what is scored and what is refused."""

import numpy as np
import pytest

from fastnb import TextClassifier, TextClassifierCV, load
from fastnb._learning.teacher import planning
from fastnb._learning.teacher.encoder import load_teacher
from fastnb._learning.teacher.weighting import USUAL_WEIGHT, HeldOutEvidence, choose_trust
from fastnb._scoring.precision_threshold import PrecisionOutOfReachError
from fastnb.cli._app import run
from tests.learning.test_teacher_guesses import CLASSES, MORE, GoodEncoder, make_corpus


def fit(estimator, labelled=([], []), weights=None, more=MORE, descriptions=CLASSES):
    return estimator.fit(
        *labelled, weights, unlabelled=more, teacher=GoodEncoder(), descriptions=descriptions
    )


def test_a_teacher_that_only_ties_with_the_terms_is_kept_for_a_described_class():
    truth = np.arange(60) % 2
    right = 50.0 * np.eye(3)[truth]
    tied, worse = (HeldOutEvidence(np.arange(60), truth, 4 * right, own) for own in (right, 0 * right))
    assert choose_trust(tied, None).weight == 0
    assert choose_trust(tied, None, is_needed=True).weight == USUAL_WEIGHT
    assert choose_trust(worse, None, is_needed=True).weight == 0


@pytest.mark.parametrize("estimator", [TextClassifier, TextClassifierCV])
def test_a_described_class_is_learnt_beside_many_easy_labels(estimator):
    labelled, more = make_corpus(60, 3, 6, CLASSES[:2]), make_corpus(60, 1, 6)[0]
    assert fit(estimator(), labelled, more=more).score(*make_corpus(30, 2, 6)) > 0.9


def test_heavy_sample_weights_do_not_drown_a_described_class():
    model = fit(TextClassifier(), make_corpus(5, 3, classes=CLASSES[:3]), [1000] * 15)
    assert model.score(*make_corpus(50, 2, classes=CLASSES[3:])) > 0.8


def test_the_search_scores_no_description():
    labelled = make_corpus(5, 3, 6, CLASSES[:3])
    model = fit(TextClassifierCV(refine=False), labelled)
    assert model.cv_results_["n_scored"].max() == 15
    assert model.best_score_ == TextClassifierCV(refine=False).fit(*labelled).best_score_


@pytest.mark.parametrize("refine", [True, False])
def test_the_labels_of_one_class_give_no_score(refine):
    model = fit(TextClassifierCV(refine=refine), make_corpus(25, 3, classes=CLASSES[:1]))
    assert np.isnan(model.best_score_) and "only one class" in model._current_card().no_score_reason


@pytest.mark.parametrize("refine", [True, False])
def test_the_score_says_how_many_classes_it_does_not_cover(refine, tmp_path, capsys):
    model = fit(TextClassifierCV(refine=refine), make_corpus(15, 3, 6, CLASSES[:3]))
    assert model.info()["held_out"]["untested_classes"] == 1
    model.save(tmp_path / "model.fnb")
    run(["info", str(tmp_path / "model.fnb")])
    assert "does not cover 1 class that had only a description" in capsys.readouterr().out
    assert "untested_classes" not in fit(model, make_corpus(10, 3, 6)).info()["held_out"]


def test_a_precision_needs_labels_for_every_class():
    with pytest.raises(PrecisionOutOfReachError, match="'rock' has no labelled documents"):
        fit(TextClassifier(precision=0.7), make_corpus(20, 3, 6, CLASSES[:3]))


def test_few_labels_are_not_said_to_be_too_long():
    reason = fit(TextClassifier(), make_corpus(2, 3))._current_card().no_score_reason
    assert "too few different documents to hold" in reason


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (TextClassifierCV(), {"more": ["", " "]}, "`unlabelled` has no text"),
        (TextClassifier(), {"descriptions": ["c", "r"]}, "give each class a line of text"),
        (TextClassifier(), {"descriptions": {0: "bird", 1: "bird"}}, "nothing tells them apart"),
        (TextClassifierCV(scoring="f1_macro"), {}, "`scoring` cannot go with descriptions alone"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_model(estimator, options, message):
    before = estimator.fit(*make_corpus(3, 3)).predict_proba(MORE[:9])
    with pytest.raises(ValueError, match=message):
        fit(estimator, **options)
    np.testing.assert_array_equal(estimator.predict_proba(MORE[:9]), before)


def test_a_cluster_learns_described_classes(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "load_teacher", lambda name, n_jobs: load_teacher(GoodEncoder()))
    rows = map(",".join, zip(*make_corpus(8, 3, classes=CLASSES[:3]), strict=True))
    (tmp_path / "few.csv").write_text("\n".join(["text,label", *rows]))
    (tmp_path / "more.csv").write_text("\n".join(["text", *MORE]))
    line = "train few.csv --unlabelled more.csv --teacher good --describe rock -o model.fnb --scheduler"
    with distributed.Client(processes=False, dashboard_address=None, n_workers=1) as client:
        assert run([*line.split(), client.scheduler.address]) == 0
    model = load("model.fnb")
    assert model.score(*make_corpus(50, 2)) > 0.85 and model._current_card().n_documents == 24


@pytest.mark.filterwarnings("ignore:The unlabelled documents were not used")
@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_the_default_model_holds_out_no_description(scoring):
    model = fit(TextClassifierCV(scoring=scoring), make_corpus(6, 3, 6), more=[""])
    assert set(model.cv_results_["n_scored"]) == {24}
