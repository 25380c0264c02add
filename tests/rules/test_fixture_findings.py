"""What gradlint reports and rewrites in each fixture. No framework runs here."""

import ast
import io
import re
import tokenize
from collections import Counter

import fixture_lint
import pytest
from fixture_format import STYLES, all_cases, case_id

from gradlint.settings import FIX_STYLES

HAZARDS = [case for case in all_cases() if case.kind == "hazard"]
LOOK_ALIKES = [case for case in all_cases() if case.kind != "hazard"]


def comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return Counter(token.string for token in tokens if token.type == tokenize.COMMENT)


@pytest.mark.parametrize("case", HAZARDS, ids=case_id)
def test_hazard_is_reported(case, folder):
    path = case.write_files(folder)
    assert case.expected, "a hazard needs a `!` line"
    assert fixture_lint.reported(case, path) == case.expected
    assert case.options.says in " ".join(each.message for each in fixture_lint.findings(case, path))


@pytest.mark.parametrize("style", FIX_STYLES)
@pytest.mark.parametrize("case", HAZARDS, ids=case_id)
def test_hazard_is_fixed(case, style, folder):
    path = case.write_files(folder)
    fixed = fixture_lint.fixed(case, path, style)
    ast.parse(fixed)
    assert style not in STYLES or fixture_lint.without_helpers(fixed) == case.fixed(style)
    assert style != "exact" or fixed.count("1e-12") <= case.source.count("1e-12")
    assert comments(fixed) >= comments(case.source)
    for helper in set(re.findall(r"^def (_\w+)", fixed, re.MULTILINE)):
        assert helper in case.source or fixed.count(f"{helper}(") > 1, "nothing calls it"

    before = fixture_lint.findings(case, path, style=style)
    after = fixture_lint.findings(case, path, fixed, style)
    assert not any(each.fix for each in after)
    assert len(after) <= sum(each.fix is None for each in before) or style == "exact"

    offered = {each.fix.applicability for each in before if each.fix}
    if len(offered) == 1:
        safely = fixture_lint.fixed(case, path, style, unsafe=False)
        assert (safely != case.source) == (offered == {"safe"})


@pytest.mark.parametrize("case", LOOK_ALIKES, ids=case_id)
def test_look_alike_is_not_reported(case, folder):
    found = fixture_lint.findings(case, case.write_files(folder))
    assert [(each.name, str(each.confidence), each.message) for each in found] == []
    assert not case.expected
    assert case.fixed("auto") == case.fixed("epsilon") == case.source
