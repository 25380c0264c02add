"""Puts a message into the names of the function where it is reported.

For `unit(a - b)`, the helper's "when `v` is all zeros" becomes "when `a - b` is all zeros".
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from copy import deepcopy

from gradlint.analysis.search import nearby
from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.policy.placement import Owned
from gradlint.rulebook import phrases

_QUOTE = re.compile(r"`[^`]+`")


def in_own_names(text: str, owned: Owned) -> str:
    hazard, owner = owned.hazard, owned.owner
    subjects = (*(node for node, _ in hazard.evidence), hazard.node, *owned.operations)
    if all(each.frame is owner for each in subjects):
        return text
    written: dict[str, tuple[Frame, Syntax]] = {}
    for quote, frame, syntax in _quotes(subjects):
        written.setdefault(quote, (frame, syntax))

    def restated(quote: re.Match[str]) -> str:
        frame, syntax = written.get(quote[0], (owner, None))
        if syntax is None or frame is owner or owner not in frame.stack():
            return quote[0]
        if passed := _as_passed(syntax, frame, owner):
            return phrases.quoted(ast.unparse(passed))
        return f"{quote[0]} in `{frame.function.name}`" if frame.function else quote[0]

    return _QUOTE.sub(restated, text)


def _quotes(subjects: tuple[Node, ...]) -> Iterator[tuple[str, Frame, Syntax]]:
    """Yield what a message may quote, the likeliest first, and where that is written."""
    around = (each for node in subjects for each in nearby(node, lambda at: at.inputs))
    for node in dict.fromkeys(around):
        for syntax in filter(None, node.operands):
            yield phrases.quote(node, syntax), node.frame, syntax
        yield phrases.quote(node), node.frame, node.syntax
        yield phrases.quote(node, node.syntax), node.frame, node.syntax


def _as_passed(syntax: Syntax, frame: Frame, owner: Frame) -> ast.AST | None:
    """Return code with each parameter replaced by its argument, if it reads nothing else local."""
    code: ast.AST = syntax
    while frame is not owner:
        if frame.function is None or frame.caller is None or not isinstance(code, ast.expr):
            return None
        names = {each.id for each in ast.walk(code) if isinstance(each, ast.Name)}
        parts = [*ast.walk(frame.function.syntax)]
        stored = {
            it.id for it in parts if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
        }
        parameters = names & {each.arg for each in parts if isinstance(each, ast.arg)}
        arguments = {name: frame.arguments.get(name) for name in parameters}
        if names & stored or not all(isinstance(it, ast.expr) for it in arguments.values()):
            return None
        code, frame = _Substitution(arguments).visit(deepcopy(code)), frame.caller
    return code


class _Substitution(ast.NodeTransformer):
    def __init__(self, arguments: dict[str, Syntax | None]) -> None:
        self._arguments = arguments

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._arguments.get(node.id) or node
