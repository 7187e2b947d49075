from inspect import signature

import pytest

from fastnb._base.option_rules import check_options
from fastnb._jobs.settings import PARSERS, parse_model_settings
from fastnb._models.multi_label.model import SETTINGS
from fastnb.cli._terminal import spell_as_flags
from fastnb.cli._train import train


@pytest.mark.parametrize(
    ("options", "in_python", "as_flags"),
    [
        ({"tune": True, "update": "m"}, "`tune` cannot go with `update`", "--tune cannot go with --update"),
        ({"alpha": 0.0, "refine": True}, "`alpha` needs `refine=False`", "--alpha needs --no-refine"),
        (
            {"fit_prior": False, "multi_label": True},
            "`fit_prior=False` cannot go with `multi_label`",
            "--no-fit-prior cannot go with --multi-label",
        ),
        (
            {"known_share": True, "table_model": True},
            "`known_share` cannot go with a table model",
            "--known-share cannot go with a table model",
        ),
    ],
)
def test_one_row_words_the_error_for_python_and_for_flags(options, in_python, as_flags):
    with pytest.raises(ValueError, match=f"^{in_python}: ") as caught:
        check_options(options)
    assert spell_as_flags(caught.value).startswith(f"{as_flags}: ")


@pytest.mark.parametrize("not_given", [None, False, [], ()])
def test_an_option_that_is_not_given_meets_no_requirement_and_has_no_conflict(not_given):
    check_options({"tune": True, "update": not_given})
    with pytest.raises(ValueError, match="`scoring` of plain Naive Bayes needs `tune`"):
        check_options({"textbook_scoring": "accuracy", "tune": not_given})


def test_zero_counts_as_given():
    with pytest.raises(ValueError, match="each sets the threshold"):
        check_options({"min_probability": 0.0, "min_log_odds": 0})


def test_a_requirement_applies_only_where_the_other_option_is_offered():
    check_options({"keep": ["id"]})
    with pytest.raises(ValueError, match="`keep` needs `errors`"):
        check_options({"keep": ["id"], "errors": None})


@pytest.mark.parametrize(
    ("kind", "understood"),
    [
        ("table", {"smoothing", "fit_prior", "class_prior", "random_state"}),
        ("multi_label", {*SETTINGS, "smoothing", "refine", "calibrate"}),
        ("table_model_update", set()),
    ],
)
def test_no_setting_of_train_is_ignored_in_silence(kind, understood):
    flags = signature(train).parameters.keys()
    settings = {*parse_model_settings(dict.fromkeys(flags - PARSERS.keys(), 1)), *PARSERS}
    assert len(settings) > 20
    for name in settings - understood:
        with pytest.raises(ValueError, match=f"`{name}` cannot go with"):
            check_options({name: 1, kind: True})
