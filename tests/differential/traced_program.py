"""Runs a program with a tap on every expression, and pairs what passes with the graph's nodes."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from analysed_program import analyse
from framework_runners import Function, Runner, Tap
from program_styles import ENTRY
from sample_inputs import ROWS

from gradlint import Settings
from gradlint.ir.nodes import Node, Syntax

Span = tuple[int, int, int | None, int | None]
NO_ROWS = np.zeros(ROWS, bool)


def span(syntax: Syntax) -> Span:
    return syntax.lineno, syntax.col_offset, syntax.end_lineno, syntax.end_col_offset


def not_finite(array: np.ndarray | None) -> np.ndarray:
    """Return the rows that hold a NaN or an infinity."""
    return NO_ROWS if array is None else ~np.isfinite(array).all(axis=1)


@dataclass(eq=False)
class Seen:
    """One evaluation of an expression whose value is a tensor."""

    text: str
    tap: Tap
    operands: list[Seen]
    nodes: list[Node] = field(default_factory=list)
    """What the analyser made of it, the result last. None for a variable or a helper's call."""

    @property
    def value(self) -> np.ndarray:
        assert self.tap.value is not None
        return self.tap.value

    @property
    def starts_nan(self) -> np.ndarray:
        """The rows in which finite values and a finite gradient give a gradient that is not."""
        spoiled, broken = not_finite(self.tap.gradient), NO_ROWS
        for operand in self.operands:
            spoiled = spoiled | not_finite(operand.value)
            broken = broken | not_finite(operand.tap.gradient)
        return broken & ~spoiled


def load(code: str | ast.Module, **names: Any) -> Function:
    exec(compile(code, "<program>", "exec"), names)
    return names[ENTRY]


class Trace:
    """One run of a program. `forced` gives some variables other values, with the same gradient."""

    def __init__(
        self,
        text: str,
        runner: Runner,
        settings: Settings,
        forced: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.text, self.runner, self.settings = text, runner, settings
        analysed = analyse(text, settings)
        self.facts, self.findings = analysed.facts_by_function[ENTRY], analysed.findings
        self.seen: dict[Span, Seen] = {}
        self._forced = forced or {}
        self._tapper = _Tapper()
        tree = ast.fix_missing_locations(self._tapper.visit(ast.parse(text)))
        self.result = runner.run(load(tree, _tap=self._record))
        for node in self.facts.graph.nodes:
            if seen := self.seen.get(span(node.syntax)):
                seen.nodes.append(node)

    def _record(self, at: Span, value: Any) -> Any:
        runner = self.runner
        if not runner.is_tensor(value):
            return value
        text = self._tapper.texts[at]
        if text in self._forced:
            wanted = np.broadcast_to(self._forced[text], tuple(value.shape))
            if "bool" in str(value.dtype):
                value = runner.tensor(wanted.astype(bool))
            else:
                value = value - runner.detach(value) + runner.tensor(wanted.astype(np.float32))
        operands = [self.seen[each] for each in self._tapper.operands[at] if each in self.seen]
        self.seen[at] = Seen(text, Tap(), operands)
        return runner.tap(value, self.seen[at].tap)

    def operations(self) -> Iterator[Seen]:
        return (each for each in self.seen.values() if each.nodes)

    def of(self, node: Node) -> Seen | None:
        """Return the evaluation that a node is the whole of."""
        seen = self.seen.get(span(node.syntax))
        return seen if seen and seen.nodes and seen.nodes[-1] is node else None

    def operand(self, node: Node, index: int) -> np.ndarray | None:
        syntax = node.operand_syntax(index)
        seen = self.seen.get(span(syntax)) if syntax else self.of(node.inputs[index])
        return seen.value if seen else None


class _Tapper(ast.NodeTransformer):
    """Wraps each expression in `_tap(span, ...)`, and notes which ones are its operands."""

    def __init__(self) -> None:
        self.texts: dict[Span, str] = {}
        self.operands: dict[Span | None, list[Span]] = defaultdict(list)
        self._parent: Span | None = None

    def _tapped(self, expression: ast.expr) -> ast.expr:
        if not isinstance(getattr(expression, "ctx", ast.Load()), ast.Load):
            return expression
        at, parent = span(expression), self._parent
        self.texts[at] = ast.unparse(expression)
        self.operands[parent].append(at)
        self._parent = at
        self.generic_visit(expression)
        self._parent = parent
        return ast.Call(ast.Name("_tap", ast.Load()), [ast.Constant(at), expression], [])

    visit_Name = visit_Call = visit_BinOp = visit_UnaryOp = visit_Compare = _tapped

    def visit_AugAssign(self, statement: ast.AugAssign) -> ast.stmt:
        assert isinstance(statement.target, ast.Name)
        old = ast.copy_location(ast.Name(statement.target.id, ast.Load()), statement.target)
        new = ast.copy_location(ast.BinOp(old, statement.op, statement.value), statement)
        return ast.Assign([statement.target], self._tapped(new))
