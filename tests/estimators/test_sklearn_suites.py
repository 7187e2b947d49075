"""scikit-learn's own tests, run from its installed package with fastnb's classes in place of its own."""

import inspect
from importlib import import_module
from unittest import mock

import numpy as np
import pytest

import fastnb

CLASSIFIERS = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
VECTORIZERS = ["CountVectorizer", "HashingVectorizer", "TfidfVectorizer"]

# Only tests of a private method, of the array API, or of a difference that is listed in
# docs/guides/replace-scikit-learn.md.
EXEMPT = {
    "test_gnb_check_update_with_no_data": "private method: _update_mean_variance",
    "test_gnb_array_api_compliance": "array API",
    # Its last check needs the classes that a failed fit leaves behind. test_family.py covers its other two.
    "test_discretenb_provide_prior": "deliberate difference: a failed fit leaves the model as it was",
}
# Single cases of a test. They still run, and must fail, so that none stays here without need.
EXEMPT_CASES = {
    "test_gnb_partial_fit[float32]": "deliberate difference: attributes are float64 whatever the input",
    "test_discretenb_provide_prior_with_partial_fit[CategoricalNB]": (
        "deliberate difference: categories must be whole numbers"
    ),
}

# The suites provoke these in passing. Where a warning is the subject, pytest.warns still sees it.
pytestmark = pytest.mark.filterwarnings(
    "ignore:alpha too small",
    "ignore:The parameter 'token_pattern'",
    "ignore:The least populated class",
    "ignore:matching against an empty string",
)


def import_swapped(suite, home, names):
    """Imports the suite while `home` offers fastnb's classes, so that its parameter lists hold them too."""
    with mock.patch.multiple(home, **{name: getattr(fastnb, name) for name in names}):
        return import_module(suite)


def as_class(suite, mentioning=""):
    """The suite's tests, in a form that pytest collects from this file."""
    members = {
        name: staticmethod(test)
        for name, test in vars(suite).items()
        if name.startswith("test_") and name not in EXEMPT and mentioning in inspect.getsource(test)
    }
    return type("Suite", (), members)


naive_bayes_suite = import_swapped("sklearn.tests.test_naive_bayes", "sklearn.naive_bayes", CLASSIFIERS)
text_suite = import_swapped(
    "sklearn.feature_extraction.tests.test_text", "sklearn.feature_extraction.text", VECTORIZERS
)
if "atol" not in inspect.getsource(naive_bayes_suite.test_predict_joint_proba):
    EXEMPT["test_predict_joint_proba"] = "in older versions, it demands scikit-learn's own rounding near zero"
TestNaiveBayes = as_class(naive_bayes_suite)
TestVectorizers = as_class(text_suite, mentioning="Vectorizer")


@pytest.fixture(autouse=True)
def exempt_cases(request):
    if reason := EXEMPT_CASES.get(request.node.name):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))


# The two fixtures that the suites take from scikit-learn's conftest.py.
@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


def test_the_suites_hold_our_classes():
    ours = {getattr(fastnb, name) for name in CLASSIFIERS}
    assert {getattr(naive_bayes_suite, name) for name in CLASSIFIERS} == ours
    assert set(naive_bayes_suite.ALL_NAIVE_BAYES_CLASSES) == ours
    assert all(getattr(text_suite, name) is getattr(fastnb, name) for name in VECTORIZERS)
    assert all(kind.__module__.startswith("fastnb.") for kind in {*ours, fastnb.CountVectorizer})


def test_scikit_learn_keeps_its_own_classes():
    assert import_module("sklearn.naive_bayes").GaussianNB is not fastnb.GaussianNB
    assert import_module("sklearn.feature_extraction.text").CountVectorizer is not fastnb.CountVectorizer


@pytest.mark.parametrize("suite", [TestNaiveBayes, TestVectorizers], ids=["naive_bayes", "text"])
def test_the_suites_were_found(suite):
    assert sum(name.startswith("test_") for name in vars(suite)) >= 25
