"""Hands an observation to the ordinary analysis. Only this module of `run` knows the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from gradlint.analysis.exposure import Exposure
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.engine.findings import FindingWriter, place_of
from gradlint.engine.own_helpers import neighbours_of
from gradlint.finding import Finding
from gradlint.frameworks.table import ALWAYS
from gradlint.ir.nodes import Node
from gradlint.ops import singular_operations
from gradlint.ops.singular import Family
from gradlint.outline.imports import Importer
from gradlint.reasons import Why
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.hazard import Hazard
from gradlint.rulebook.rule import Rule
from gradlint.running.matching import Sighting
from gradlint.settings import Settings
from gradlint.source import Source, UnreadableSource
from gradlint.source.stack import with_deep_stack

# The rule for each family, with its label and its advice.
_PLAIN = {
    Family.ROOT: ("GRD101", "the slope of a square root is infinite at 0", "Floor the operand."),
    Family.NORM: ("GRD102", "a length has no slope at 0", "Add an epsilon under its root."),
    Family.DIVISION: ("GRD103", "this divides by 0", "Floor the divisor."),
    Family.LOG: ("GRD104", "the slope of a logarithm is infinite at 0", "Floor the operand."),
    Family.EDGE: ("GRD105", "its slope is infinite at 1 and -1", "Clamp the operand."),
    Family.POWER: ("GRD106", "the slope of a power below 1 is infinite at 0", "Floor the base."),
}


class Explainer:
    def __init__(
        self, settings_of: Callable[[Source], Settings], unsaved: Sequence[Source]
    ) -> None:
        self._settings_of = settings_of
        self._project = Project({each.path: each for each in unsaved if each.path})

    def finding(self, sighting: Sighting, *, is_diverging: bool) -> Finding | None:
        """Return what `check` would say of the birth, if it knew that the value occurs."""
        plain = [] if is_diverging else [_Observed(family, sighting) for family in _PLAIN]
        for rules in (load_rules(), plain):
            found = [it for each in sighting.sources for it in self._fitting(each, rules, sighting)]
            if found:
                return max(found, key=sighting.fit)
        return None

    def _fitting(self, source: Source, rules: Sequence[Rule], sighting: Sighting) -> list[Finding]:
        try:
            found = with_deep_stack(lambda: self._findings(source, rules, sighting))
        except (UnreadableSource, RecursionError):
            return []
        return [each for each in found if sighting.is_explained_by(each)]

    def _findings(self, source: Source, rules: Sequence[Rule], sighting: Sighting) -> list[Finding]:
        settings, module = self._settings_of(source), self._project.outline(source)
        importer = Importer(self._project, module)
        writer = FindingWriter(lambda: neighbours_of(module, importer, settings))
        observed = (
            each._replace(reasons=[*each.reasons, Why.OBSERVED.at(each.operation, sighting.values)])
            for each in hazards(module, self._project, settings, rules, with_silent=True)
        )
        return [
            writer.finding(each, with_fix=True)
            for each in observed
            if sighting.fit(writer.finding(each, with_fix=False))
        ]


class _Observed(Rule):
    """A family's own rule, for an operand that no reading of the source shows to be singular."""

    def __init__(self, family: Family, sighting: Sighting) -> None:
        code, self._label, self._advice = _PLAIN[family]
        name = next(rule.name for rule in load_rules() if rule.code == code)
        vars(self).update(code=code, name=name, operations=singular_operations(family))
        self._family, self._sighting = family, sighting

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if not self._sighting.is_born_at(place_of(node.frame.module, node.syntax)):
            return
        singularity = facts.singularity(node)
        if singularity is None or singularity.family is not self._family:
            return
        if self._sighting.has_operand_at(singularity.points):
            bounds = facts.operand(node, singularity.position)
            found = Exposure(singularity, bounds, facts.witness(singularity), ALWAYS, None)
            reason = Why.OBSERVED.at(node, self._sighting.values)
            yield facts.describe(found, label=self._label, advice=self._advice, reason=reason)
