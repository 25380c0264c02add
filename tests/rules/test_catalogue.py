"""What holds for every rule: its identity, its manual page, and the fixtures that it has."""

import re
from collections import Counter

import pytest
from fixture_format import FIXTURES, PRELUDES, all_cases, read_cases

from gradlint import Settings, check_source, fix_source
from gradlint.driver.own_findings import OF_RUNS
from gradlint.driver.registry import load_rules

RULES = load_rules()
ANALYSING = [rule for rule in RULES if rule.operations]
EVERYTHING = Settings(strict=True, unsafe_fixes=True)

# Where a hazard cannot be written, or the framework guards against it.
ABSENT = {
    "angle-at-origin": {"backend"},
    "graph-cut": {"backend"},
    "infinite-logit": {"backend"},
    "nan-masked-too-late": {"backend"},
    "singular-matrix": {"backend"},
    "uninitialised-parameter": set(PRELUDES) - {"torch"},
    "unregistered-parameter": {"jax", "keras", "backend"},
    "unused-loss": {"keras", "backend"},
    "degenerate-decomposition": {"tensorflow", "backend"},
    "detached-loss": set(PRELUDES) - {"torch"},
    "detached-penalty": set(PRELUDES) - {"torch"},
    "disconnected-gradient": {"torch", "jax", "keras"},
    "inverse-trig-at-edge": {"backend"},
    "zero-filled-gradient": {"jax", "keras"},
}


def examples(rule):
    return re.findall(r"```python\n(.*?)```", rule.explanation(), re.DOTALL)


def name_of(rule):
    return rule.name


def test_codes_and_names_are_unique():
    assert len({rule.code for rule in RULES}) == len({rule.name for rule in RULES}) == len(RULES)
    assert all(re.fullmatch(r"GRD\d{3}", rule.code) for rule in RULES)
    assert all(re.fullmatch(r"[a-z]+(-[a-z]+)*", rule.name) for rule in RULES)


def test_fixture_ids_are_unique():
    counts = Counter(case.id for case in all_cases())
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("rule", RULES, ids=name_of)
def test_manual_page_is_true(rule):
    headings = re.findall(r"^## (.*)", rule.explanation(), re.MULTILINE)
    assert headings == ["Why it matters", "Example", "Fix"]
    is_of_runs = rule.code.startswith(OF_RUNS)  # tests/running runs its example.
    wrong, *right = examples(rule)
    found = check_source(wrong, EVERYTHING)
    assert {finding.code for finding in found} == (set() if is_of_runs else {rule.code})
    assert right or not rule.operations
    for text in right:
        assert rule.code not in {finding.code for finding in check_source(text, EVERYTHING)}
    if any(finding.fix for finding in found):
        assert [fix_source(wrong, EVERYTHING)] == right


@pytest.mark.parametrize("rule", ANALYSING, ids=name_of)
def test_rule_has_more_look_alikes_than_hazards_in_each_framework(rule):
    cases = read_cases(FIXTURES / f"{rule.name}.cases")
    hazards = [case for case in cases if case.kind == "hazard"]
    assert all(rule.name in {each.rule for each in case.expected} for case in hazards)
    counts = Counter(case.framework for case in hazards)
    assert counts.keys() == PRELUDES.keys() - ABSENT.get(rule.name, set())
    safe = Counter(case.framework for case in cases if case.kind != "hazard")
    assert {
        name: (safe[name], count) for name, count in counts.items() if safe[name] <= count
    } == {}
