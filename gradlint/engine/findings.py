"""Turns a hazard into a finding: places in the text, and the fix."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from gradlint.analysis.singularities import is_plainly_regular
from gradlint.engine.own_names import in_own_names
from gradlint.finding import Finding, Fix, Place, Step
from gradlint.frameworks.arrays import ANY_LIBRARY
from gradlint.ir.nodes import Node, Syntax
from gradlint.ops import SELECTIONS, SINGULAR
from gradlint.outline.module import Module
from gradlint.policy.confidence import LOWEST
from gradlint.policy.placement import Owned
from gradlint.reasons import Site
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule

if TYPE_CHECKING:
    from gradlint.codemods import Codemods
    from gradlint.codemods.neighbours import Neighbours


def place_of(module: Module, syntax: Syntax) -> Place:
    return module.source.place(*module.span(syntax))


def place_at(site: Node | Site | Place) -> Place:
    return site if isinstance(site, Place) else place_of(site.frame.module, site.syntax)


def _assumption(owned: Owned) -> Step | None:
    if owned.hazard.assumption is None:
        return None
    text, (frame, read) = owned.hazard.assumption
    return Step(text, place_of(frame.module, read)) if frame is owned.owner else None


def idle_operations(facts: Facts, module: Module, rules: Sequence[Rule]) -> Iterator[Finding]:
    """Yield a blank finding of each rule for each operation that no gradient passes through."""
    for node in facts.graph.nodes:
        is_risky = node.op in SELECTIONS or (node.op in SINGULAR and not is_plainly_regular(node))
        if is_risky and node.frame.module is module and not facts.is_differentiated(node):
            place = place_of(module, node.syntax)
            for rule in (it for it in rules if node.op in it.operations and facts.framework(node)):
                yield Finding(
                    code=rule.code,
                    name=rule.name,
                    confidence=LOWEST,
                    message="",
                    place=place,
                    operation=place,
                    trigger="",
                )


class FindingWriter:
    def __init__(self, neighbours: Callable[[], Neighbours | None] = lambda: None) -> None:
        self._neighbours = neighbours
        self._codemods: Codemods | None = None

    def finding(self, owned: Owned, with_fix: bool) -> Finding:
        hazard, owner, operation = owned.hazard, owned.owner, owned.operation
        place = place_of(owner.module, owned.site(hazard.node))
        steps = [
            Step(text, place_of(node.frame.module, node.syntax)) for node, text in hazard.evidence
        ]
        at_operation = place_of(operation.frame.module, operation.syntax)
        label = hazard.label
        if hazard.node.frame is not owner:
            steps.append(Step(label, place_of(hazard.node.frame.module, hazard.node.syntax)))
            label = "through this call"
        steps += [Step(text, place_at(at)) for at, text in owned.path]
        fix = self._fix(owned) if with_fix else None
        advice = f" {hazard.advice}" if hazard.advice and with_fix and fix is None else ""
        return Finding(
            code=owned.rule.code,
            name=owned.rule.name,
            confidence=owned.confidence or LOWEST,
            message=in_own_names(str(hazard.message), owned) + advice,
            place=place,
            operation=at_operation,
            trigger=hazard.trigger or in_own_names(hazard.quoted_trigger, owned).replace("`", ""),
            label=label,
            scope=owner.function.qualified_name if owner.function else "",
            trace=tuple(step for step in dict.fromkeys(steps) if step.place != place),
            fix=fix,
            assumption=_assumption(owned),
        )

    def _fix(self, owned: Owned) -> Fix | None:
        if owned.hazard.repair is None or owned.facts.framework(owned.operation) is ANY_LIBRARY:
            return None
        if self._codemods is None:
            from gradlint.codemods import Codemods  # LibCST is slow to import

            self._codemods = Codemods(self._neighbours())
        return self._codemods.render(owned)
