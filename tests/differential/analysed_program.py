"""What the analyser says of a program: its facts and hazards, with no fix rendered."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gradlint import Facts, Rule, Settings
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.policy.placement import Owned
from gradlint.rulebook.hazard import Hazard
from gradlint.source import text_source


class Analysed(NamedTuple):
    facts_by_function: dict[str, Facts]
    findings: list[Owned]
    """Those that are shown by default."""


class _Onlooker(Rule):
    """Reports nothing, and keeps the facts that the real rules are given."""

    code = "LOOK1"
    name = "onlooker"
    operations = tuple(Op)

    def __init__(self) -> None:
        self.facts: dict[str, Facts] = {}

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if function := facts.graph.frames[0].function:
            self.facts.setdefault(function.name, facts)
        return iter(())


def analyse(text: str, settings: Settings | None = None) -> Analysed:
    project, onlooker = Project({}), _Onlooker()
    module = project.outline(text_source(text, "<program>", None))
    rules = [*load_rules(), onlooker]
    found = hazards(module, project, settings or Settings(), rules)
    return Analysed(onlooker.facts, [each for each in found if not each.is_low])
