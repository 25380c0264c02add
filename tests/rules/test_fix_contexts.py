"""Crosses every form of safe fix with every context of `contexts.py`, on the real frameworks.

The fixes are those of the fixtures, so a new one joins by having a fixture. Fixtures whose fixes
add the same words are one form, and the seed picks which of them is run.

    FIX_SEED=7 pytest tests/rules/test_fix_contexts.py      another sample
    FIX_SEED=all pytest tests/rules/test_fix_contexts.py    every fixture
"""

import os
import random
import re
from collections import Counter, defaultdict
from unittest.mock import patch

import pytest
from fixture_format import MODEL, all_cases, case_id

from gradlint import fix_source
from gradlint.frameworks.torch import TORCH

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

SEED = os.environ.get("FIX_SEED", "0")
_CALL_OR_OPERATOR = re.compile(r"\w+(?=\()|[=!<>]=|\*\*|\* 1\.0|\bif\b")


def form_of(case):
    old, new = (Counter(_CALL_OR_OPERATOR.findall(it)) for it in (case.source, case.fixed("auto")))
    return case.framework, *sorted(new - old)


def sample():
    forms = defaultdict(list)
    for case in all_cases():
        is_safe = any(each.fixes.startswith("safe") for each in case.expected)
        if is_safe and case.options.arguments and MODEL not in case.options.arguments:
            forms[case.id if SEED == "all" else form_of(case)].append(case)
    return [random.Random(f"{SEED} {form}").choice(cases) for form, cases in forms.items()]


def verdicts_of(case, folder, only=None):
    import fixture_runs as runs
    from contexts import contexts_of, verdicts

    path = str(case.write_files(folder))
    arguments = runs.regular_arguments(case), case.options.arguments
    for context in contexts_of(case.framework):
        if only not in (None, context.name) or re.search(context.unless or "$^", case.source):
            continue
        source = context.rewrite(case.source)
        text = fix_source(source, case.settings(), filename=path)
        # Its NaN is the hazard itself.
        is_about_nan = context.keeps_nan and case.path.stem == "nan-masked-too-late"
        if text != source and not is_about_nan:
            original, fixed = (runs.load(each, folder, case.driver) for each in (source, text))
            for fault in verdicts(case.framework, original, fixed, *arguments, context):
                yield fault and f"{context.name}, {fault}\n{text}"


@pytest.mark.parametrize("case", sample(), ids=case_id)
def test_a_safe_fix_holds_in_every_context(case, folder):
    found = [*verdicts_of(case, folder)]
    assert found, "the original runs in no context"
    assert not any(found), "\n".join(filter(None, found))


def without_needs():
    return patch.dict(TORCH.needs, {"floor": TORCH.needs["floor"]}, clear=True)


def with_a_branch():
    return patch.dict(TORCH.templates, mean_or_zero="x.mean() if x.numel() else x.sum()")


def with_template(**templates):
    return lambda: patch.dict(TORCH.templates, templates)


def trusting_operands():
    return patch("gradlint.analysis.aftermath.operands.is_tensor", return_value=True)


@pytest.mark.parametrize(
    ("plant", "fixture", "context"),
    [
        (without_needs, "exp-overflow:torch:sigmoid", "write here"),
        (without_needs, "exp-overflow:torch:sigmoid", "caller writes the result"),
        (without_needs, "exp-overflow:torch:log-sum-exp", "caller writes the operands"),
        (without_needs, "exp-overflow:torch:softmax", "int32"),
        (without_needs, "exp-overflow:torch:softmax", "complex"),
        *(
            (with_a_branch, "empty-reduction:torch:no-positive-label", each)
            for each in ("compile", "export", "trace", "fx")
        ),
        (with_template(fill_but_nan="fill"), "mask-after-hazard:torch:times-a-mask", "NaN"),
        *(
            (trusting_operands, "made-zeros:torch:weighted-mean", each)
            for each in ("float64 array", "another framework")
        ),
    ],
)
def test_a_context_finds_the_fault_that_it_is_for(plant, fixture, context, folder):
    [case] = [each for each in all_cases() if each.id == fixture]
    with plant():
        assert any(verdicts_of(case, folder, context))
    assert not any(verdicts_of(case, folder, context))
