"""Learning from a teacher's guesses, with small encoders that know a synthetic corpus well or not at all."""

import zlib

import numpy as np
import pytest

from fastnb._base.labels import encode_labels
from fastnb._learning.pipeline import train
from fastnb._learning.sample import Limits
from fastnb._learning.sources import texts_source, unlabelled_source
from fastnb._learning.teacher import classifier
from fastnb._learning.teacher.encoder import load_teacher
from fastnb._learning.teacher.weighting import HeldOutEvidence, choose_trust
from fastnb._learning.training import Observer, Plan
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.text.model import TextModel
from fastnb._scoring.precision_threshold import PrecisionOutOfReachError

pytestmark = pytest.mark.filterwarnings("ignore:The unlabelled documents were not used")

CLASSES = ("bird", "fish", "tree", "rock")
NAMES = {name: name for name in CLASSES}
RANDOM = np.random.default_rng(0)
WORDS = ["".join(letters) for letters in RANDOM.choice(list("bcdfghjklmnpqrstvwxz"), (200, 7))]
TOPICS = {word: number % 4 for number, word in enumerate([*CLASSES, *WORDS[:160]])}
STARTS = {
    "default": lambda: NbsvmModel.untrained({"refine": True}),
    "plain": lambda: TextModel.untrained({"calibrate": True}),
    "refined plain": lambda: TextModel.untrained({"refine": True}),
}


def make_corpus(n_each, seed, n_topical=1, classes=CLASSES):
    """With one topical word a document, no term links two words of a class, so only a teacher can."""
    random, labels = np.random.default_rng(seed), list(classes) * n_each
    texts = [
        " ".join(
            [*random.choice(WORDS[CLASSES.index(label) : 160 : 4], n_topical), *random.choice(WORDS[160:], 2)]
        )
        for label in labels
    ]
    return texts, labels


MORE = make_corpus(150, 1)[0]


class GoodEncoder:
    def __init__(self):
        self.read = []

    def encode(self, texts):
        self.read += texts
        rows = 0.1 * RandomEncoder().encode(texts)
        for row, text in zip(rows, texts, strict=True):
            row[[TOPICS[word] for word in text.replace(":", "").split() if word in TOPICS]] += 1
        return rows


class RandomEncoder:
    def encode(self, texts):
        return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=12) for text in texts])


class Verdicts(Observer):
    def __init__(self):
        self.heard = []

    def weighed_teacher(self, verdict):
        self.heard.append(verdict)


def fit(labelled, encoder, more=MORE, start="default", **options):
    plan = Plan(unlabelled=unlabelled_source(more), teacher=encoder and load_teacher(encoder), **options)
    start = STARTS[start]() if isinstance(start, str) else start
    return train(start, texts_source(labelled[0], encode_labels(labelled[1]), None), plan)


def score(training):
    texts, labels = make_corpus(50, 2)
    return np.mean(training.model.predict(texts, "best", 1) == labels)


def probabilities(training):
    return training.model.predict(MORE[:50], "proba", 1)


@pytest.mark.parametrize("start", STARTS)
def test_a_good_teacher_helps(start):
    labelled, observer = make_corpus(5, 3), Verdicts()
    taught = fit(labelled, GoodEncoder(), start=start, observer=observer)
    assert score(taught) > 0.85 > 0.6 > score(fit(labelled, None, start=start))
    assert (taught.card.n_documents, taught.card.n_unlabelled) == (20, len(MORE))
    assert len(observer.heard) == 1 and "trusted highly" in observer.heard[0]


@pytest.mark.parametrize("n_each", [1, 5])
@pytest.mark.parametrize("start", ["default", "plain"])
def test_a_random_teacher_changes_nothing(start, n_each):
    labelled, more, observer = make_corpus(n_each, 3, 6), make_corpus(100, 1, 6)[0], Verdicts()
    taught = fit(labelled, RandomEncoder(), more, start, observer=observer)
    assert taught.n_guessed and "was not used" in observer.heard[0]
    np.testing.assert_array_equal(probabilities(taught), probabilities(fit(labelled, None, more, start)))


def test_a_teacher_needs_no_shared_term_and_one_label_a_class():
    assert score(fit((list(CLASSES), list(CLASSES)), GoodEncoder())) > 0.85


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("start", STARTS)
def test_descriptions_alone_give_a_model_with_no_score_and_no_calibration(start, scoring):
    taught = fit(([], []), GoodEncoder(), start=start, descriptions=NAMES, scoring=scoring)
    assert score(taught) > 0.85
    assert (taught.card.n_documents, taught.card.n_unlabelled, taught.card.score) == (0, len(MORE), None)
    assert "no labelled documents" in taught.card.no_score_reason
    assert taught.model.temperature is None


def test_described_numbers_stay_whole_numbers():
    model = fit(([], []), GoodEncoder(), descriptions=dict(enumerate(CLASSES))).model
    predicted = model.predict(WORDS[:160], "best", 1)
    assert predicted.dtype.kind == "i" and np.mean(predicted == np.arange(160) % 4) > 0.85


def test_descriptions_alone_cannot_set_a_threshold():
    with pytest.raises(PrecisionOutOfReachError, match="no labelled documents"):
        fit(([], []), GoodEncoder(), descriptions=NAMES, precision=0.9)


@pytest.mark.parametrize("start", STARTS)
def test_a_description_adds_a_class_and_is_never_scored_or_counted(start):
    taught = fit(make_corpus(8, 3, classes=CLASSES[:3]), GoodEncoder(), start=start, descriptions=NAMES)
    assert score(taught) > 0.85
    assert taught.card.n_documents == taught.card.score.n_documents == 24
    if start == "default":
        assert fit(make_corpus(1, 4), None, None, taught.model, card=taught.card).card.n_documents == 28


@pytest.mark.parametrize("classes", [CLASSES, CLASSES[:2]])
def test_a_teacher_helps_an_update_whose_labels_may_lack_a_class(classes):
    first, labelled = fit(make_corpus(5, 5), None, None), make_corpus(8, 3, classes=classes)
    taught, alone = (fit(labelled, own, start=first.model, card=first.card) for own in (GoodEncoder(), None))
    assert score(taught) > score(alone) + 0.2
    assert taught.card.n_documents == 20 + len(labelled[0])


@pytest.mark.parametrize(("limits", "most"), [(Limits(300, 10**6), 300), (Limits(10**6, 23 * 250), 250)])
def test_the_teacher_reads_a_bounded_sample_once_and_every_document_is_learnt(monkeypatch, limits, most):
    monkeypatch.setattr(classifier, "UNLABELLED_LIMITS", limits)
    taught = fit(make_corpus(5, 3), encoder := GoodEncoder())
    assert most < len(encoder.read) == len(set(encoder.read)) <= most + 20
    assert taught.n_guessed == len(MORE) and score(taught) > 0.7


def test_the_model_does_not_depend_on_threads():
    one, three = (fit(make_corpus(5, 3), GoodEncoder(), n_jobs=n_jobs) for n_jobs in (1, 3))
    np.testing.assert_array_equal(probabilities(one), probabilities(three))


def test_noise_is_seldom_trusted():
    random, truth = np.random.default_rng(0), np.arange(40) % 8

    def weigh_noise():
        terms, teacher = random.normal(size=(2, 40, 8))
        return choose_trust(
            HeldOutEvidence(np.arange(40), truth, 4 * terms + 6 * np.eye(8)[truth], teacher), 0.0
        ).weight

    assert np.count_nonzero([weigh_noise() for _ in range(60)]) <= 3
