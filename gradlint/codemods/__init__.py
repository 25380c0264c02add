"""Renders a repair with LibCST, in the file's own names, as edits to the original text."""

from __future__ import annotations

import ast
from dataclasses import replace

from gradlint.analysis import Analysis
from gradlint.analysis.aftermath.site import FixSite
from gradlint.analysis.aftermath.spellings import Spellings
from gradlint.analysis.search import nearby
from gradlint.codemods import rewrites, roots, selections, writers  # noqa: F401 (registration)
from gradlint.codemods.cells import check_stays_in_cell
from gradlint.codemods.code import Unwritable
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.edits import Overlap
from gradlint.codemods.naming import LocalNames
from gradlint.codemods.neighbours import Neighbours
from gradlint.codemods.scope import ScopeIndex
from gradlint.codemods.spelling import Spelling
from gradlint.finding import Applicability, Fix
from gradlint.frameworks.needs import Need
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Frame, Node
from gradlint.policy.placement import Owned
from gradlint.policy.safety import cost_of
from gradlint.rulebook.repairs import Effect, Floor, Repair


class Codemods:
    """Writes the fixes of one file."""

    def __init__(self, neighbours: Neighbours | None) -> None:
        self._scopes: dict[ast.AST, tuple[ScopeIndex, LocalNames]] = {}
        self._neighbours = neighbours
        self._spellings: Spellings | None = None
        self._helpers: dict[str, str] = {}

    def render(self, owned: Owned) -> Fix | None:
        """Return the fix of a hazard, if one can be written."""
        repair, reported, facts = owned.hazard.repair, owned.hazard.node, owned.facts
        if repair is None or not (
            framework := facts.framework(reported) or facts.framework(repair.node)
        ):
            return None
        parts = [repair, *repair.also]
        while True:
            draft = self._draft(repair, reported, owned.owner, facts, framework)
            index = 0
            try:
                for index in sorted(range(len(parts)), key=lambda at: parts[at].node.syntax.lineno):
                    draft.begin(parts[index])
                    write(parts[index], draft)
                index = 0
                if parts[0].instead and any(it.need is Need.TENSOR for it in draft.unmet):
                    raise Unwritable  # a guard on each operand may need no tensor
                edits = draft.edits()
                check_stays_in_cell(owned.owner.module, edits, owned.site(reported))
                break
            except Unwritable as obstacle:
                if not (parts := _next_try(parts, index, obstacle)):
                    return None
        cost = cost_of(parts, draft.unmet, draft.site)
        draft.names.keep(draft.chosen, is_applied=cost is None or facts.settings.unsafe_fixes)
        note = _caveat(parts[0], facts) if cost is None else cost
        home = f"`--fix` puts the helper in `{facts.settings.helpers}`" if draft.to_share else ""
        return Fix(
            Applicability.SAFE if cost is None else Applicability.UNSAFE,
            "; ".join(filter(None, (parts[0].message, note, home))),
            edits,
            tuple(dict.fromkeys(draft.to_share)),
        )

    def _draft(
        self, repair: Repair, reported: Node, frame: Frame, facts: Analysis, framework: Framework
    ) -> Draft:
        root = [*frame.function.lineage()][-1].syntax if frame.function else frame.module.tree
        root = frame.module.tree if isinstance(root, ast.Lambda) else root
        if root not in self._scopes:
            scope = ScopeIndex(root)
            self._scopes[root] = scope, LocalNames(scope, frame.module.bindings)
        scope, names = self._scopes[root]
        around = (reported, *nearby(repair.node, lambda node: node.inputs))
        calls = [each for each in around if each.frame is frame and each.label]
        call = next((each.call for each in repair.node.frame.stack() if each.caller is frame), None)
        row = (call or repair.node.syntax).lineno
        spelling = Spelling(frame.module, scope, calls, row, facts.settings.module_aliases)
        self._spellings = self._spellings or Spellings(frame.module)
        site = FixSite(frame, framework, facts, scope, self._spellings)
        return Draft(site, scope, names, spelling, self._neighbours, self._helpers)


def _caveat(repair: Repair, facts: Analysis) -> str:
    """A zero quaternion gave NaN, and now gives a rotation. An empty mask's 0 misleads nobody."""
    singularity = facts.singularity(repair.node)
    is_floor = repair.effect is Effect.EPSILON and singularity and singularity.has_pole
    is_unit = repair.effect is Effect.UNIT_DIVISOR and not isinstance(repair, Floor)
    return "bad data that gave NaN here then gives a plausible value" if is_floor or is_unit else ""


def _next_try(parts: list[Repair], failed: int, obstacle: Unwritable) -> list[Repair]:
    if isinstance(obstacle, Overlap) and len(parts) > 1:
        # Guards that nest cannot share a fix. The next pass finds the outer one.
        return [
            replace(
                parts[0],
                cost="the operation around it can still give NaN, and needs a fix of its own",
            ),
            *parts[1:-1],
        ]
    if whole := parts[0].instead:
        return [whole, *whole.also]
    fallback = parts[failed].otherwise
    return [*parts[:failed], fallback, *parts[failed + 1 :]] if fallback else []
