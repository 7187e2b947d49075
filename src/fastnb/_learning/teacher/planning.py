"""Adds a user's teacher and descriptions to the plan of a training, from Python and from files alike."""

from collections.abc import Collection, Hashable

from fastnb._base.option_rules import check_options
from fastnb._learning.teacher.class_descriptions import check_described_classes, parse_descriptions
from fastnb._learning.teacher.encoder import load_teacher
from fastnb._learning.training import Plan


def add_teacher(
    plan: Plan, teacher: object, descriptions: object, labels: Collection[Hashable] | None
) -> Plan:
    """Check the descriptions, load the teacher, and return the plan with both.

    `labels` are the classes that are known to have labelled documents, or None if there is no such document.
    """
    described = parse_descriptions(descriptions)
    check_options({"teacher": teacher, "descriptions": [*described]})
    if teacher is None:
        return plan
    if labels is None:
        if len(described) < 2:
            raise ValueError("With no labelled documents, `descriptions` must give two or more classes.")
        check_options({"precision": plan.precision, "no_labels": True})
    check_described_classes(described, labels or ())
    return plan._replace(teacher=load_teacher(teacher, plan.n_jobs), descriptions=described)
