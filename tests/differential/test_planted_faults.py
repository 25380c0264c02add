"""Breaks the analyser on purpose, in memory, and sees the generated programs expose it."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import pytest
from differential_campaign import check_by_running, generate
from differential_outcomes import Property
from program_styles import write
from program_vocabulary import Vocabulary

from gradlint import frameworks
from gradlint.frameworks.torch import TORCH
from gradlint.ops import Op
from gradlint.ops.intervals import POSITIVE

pytestmark = pytest.mark.frameworks


@contextmanager
def wrong_row(name, formula):
    """Give a PyTorch function, and the method of that name, another meaning."""
    with ExitStack() as stack:
        stack.callback(frameworks.find_row.cache_clear)
        for table, key in (
            (frameworks.FUNCTIONS, f"torch.{name}"),
            (frameworks.TORCH_METHODS, name),
        ):
            stack.enter_context(patch.dict(table, {key: table[key]._replace(formula=formula)}))
        frameworks.find_row.cache_clear()
        yield


def wrong_range(op, rule):
    return patch.object(op, "record", replace(op.record, interval=rule))


def wrong_table(**fields):
    return patch.dict(vars(TORCH), fields)


def wrong_template(name, template):
    return patch.dict(TORCH.templates, {name: template})


# For each: the fault, what a program must hold to show it, and the property that must fail.
PLANTED = {
    "row-log-is-exp": (partial(wrong_row, "log", "exp(input)"), "log(", Property.RANGES),
    "row-sqrt-is-regular": (partial(wrong_row, "sqrt", "smooth(input)"), "sqrt", Property.SAFETY),
    "row-square-is-root": (
        partial(wrong_row, "square", "sqrt(abs(input))"),
        "square",
        Property.TRIGGERS,
    ),
    "table-root-is-finite": (
        partial(wrong_table, finite=TORCH.finite | {Op.SQRT}),
        "sqrt",
        Property.SAFETY,
    ),
    "table-norm-is-singular": (
        partial(wrong_table, finite=TORCH.finite - {Op.NORM}),
        "norm(",
        Property.TRIGGERS,
    ),
    "range-square-is-positive": (
        partial(wrong_range, Op.SQUARE, lambda x: POSITIVE),
        "square",
        Property.RANGES,
    ),
    "range-sum-is-positive": (
        partial(wrong_range, Op.SUM, lambda x: POSITIVE),
        "sum",
        Property.SAFETY,
    ),
    "fix-changes-kept-values": (
        partial(wrong_template, "where", "torch.where(keep, 2 * x, fill)"),
        "where",
        Property.FIXES,
    ),
    "fix-floors-from-above": (
        partial(wrong_template, "floor", "x.clamp(max=low)"),
        "log",
        Property.FIXES,
    ),
}


@cache
def programs():
    from framework_runners import runner_for

    return generate(Vocabulary("torch", runner_for("torch").accepts), 250)


def fails(program, property_):
    return any(each.fault for each in check_by_running(program) if each.property is property_)


@pytest.mark.parametrize(("plant", "needle", "property_"), PLANTED.values(), ids=PLANTED)
def test_a_planted_fault_is_found(plant, needle, property_):
    candidates = [each for each in programs() if needle in write(each.term, "torch")]
    with plant():
        exposing = next((each for each in candidates if fails(each, property_)), None)
    assert exposing is not None
    assert not fails(exposing, property_), "it fails without the planted fault too"
