"""Renaming, splitting into statements, a helper or another import style changes no verdict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analysed_program import analyse
from differential_outcomes import Excuse, Outcome, Property
from program_strategies import Program
from program_styles import PLAIN, write

from gradlint.ops import Op
from gradlint.policy.placement import Owned


def check_invariance(program: Program) -> Iterator[Outcome]:
    """Compare the plain style with each change that the program's style makes, and with all."""
    style = program.style
    plain = write(program.term, program.framework)
    expected = analyse(plain).findings
    styles = (
        PLAIN._replace(layout=style.layout),
        PLAIN._replace(names=style.names, imports=style.imports),
        PLAIN._replace(helper=style.helper, extracted=style.extracted),
        style,
    )
    for text in dict.fromkeys(write(program.term, program.framework, each) for each in styles):
        if text != plain:
            yield _compare(expected, analyse(text).findings, text)


def _compare(expected: list[Owned], found: list[Owned], text: str) -> Outcome:
    if _verdict(found) == _verdict(expected):
        return Outcome(Property.INVARIANCE)
    if _only_moved_into_helper(expected, found):
        return Outcome(Property.INVARIANCE, Excuse.HELPER_FIRST)
    fault = f"{_verdict(expected)} becomes {_verdict(found)} in\n{text}"
    return Outcome(Property.INVARIANCE, fault=fault)


def _verdict(findings: Iterable[Owned]) -> list[str]:
    return sorted(f"{f.rule.code} ({f.confidence}) on {f.operation.op}" for f in findings)


def _operations(findings: Iterable[Owned]) -> set[Op]:
    return {node.op for each in findings for node in (each.operation, *each.hazard.covers)}


def _only_moved_into_helper(expected: list[Owned], found: list[Owned]) -> bool:
    """Whether the same operations are reported, some of them now inside the helper.

    A hazard that a function shows by itself is reported there, not at a mask or guard outside.
    """
    in_helper = [each for each in found if each.owner.caller is not None]
    lost = [each for each in expected if _verdict([each])[0] not in _verdict(found)]
    return (
        bool(lost)
        and all(_operations([each]) & _operations(in_helper) for each in lost)
        and all(each.rule.code[:4] in ("GRD2", "GRD3") for each in lost)
        and all(_operations([each]) & _operations(expected) for each in found)
    )
