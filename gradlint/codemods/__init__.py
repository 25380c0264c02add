"""Renders a repair with LibCST, in the file's own names, as edits to the original text."""

from __future__ import annotations

import ast

from gradlint.analysis import Analysis
from gradlint.analysis.search import nearby
from gradlint.codemods import rewrites, selections, writers  # noqa: F401 (registration)
from gradlint.codemods.code import Unwritable
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.scope import ScopeIndex
from gradlint.codemods.spelling import Spelling
from gradlint.finding import Applicability, Fix
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Frame, Node
from gradlint.rulebook.repairs import Repair


class Codemods:
    """Writes the fixes of one file."""

    def __init__(self) -> None:
        self._scopes: dict[ast.AST, ScopeIndex] = {}

    def render(self, repair: Repair, reported: Node, frame: Frame, facts: Analysis) -> Fix | None:
        """Return the fix for a hazard that is reported in `frame`, if one can be written."""
        framework = facts.framework(reported) or facts.framework(repair.node)
        if framework is None:
            return None
        parts = [repair, *repair.also]
        while True:
            draft = self._draft(repair, reported, frame, facts, framework)
            index = 0
            try:
                for index in range(len(parts)):
                    write(parts[index], draft)
                edits = draft.edits()
                break
            except Unwritable:
                # Guards that nest cannot share a fix; the next pass finds the outer one.
                fallback = parts[index].otherwise
                if draft.has_overlaps and len(parts) > 1:
                    parts.pop()
                elif fallback is None:
                    return None
                else:
                    parts[index] = fallback
        safe = all(part.safe for part in parts)
        return Fix(Applicability.SAFE if safe else Applicability.UNSAFE, parts[0].message, edits)

    def _draft(
        self, repair: Repair, reported: Node, frame: Frame, facts: Analysis, framework: Framework
    ) -> Draft:
        root = [*frame.function.lineage()][-1].syntax if frame.function else frame.module.tree
        root = frame.module.tree if isinstance(root, ast.Lambda) else root
        if root not in self._scopes:
            self._scopes[root] = ScopeIndex(root)
        scope = self._scopes[root]
        around = (reported, *nearby(repair.node, lambda node: node.inputs))
        calls = [each for each in around if each.frame is frame and each.label]
        call = next((each.call for each in repair.node.frame.stack() if each.caller is frame), None)
        row = (call or repair.node.syntax).lineno
        spelling = Spelling(frame.module, scope, calls, row, facts.settings.module_aliases)
        return Draft(frame, scope, facts, framework, spelling)
