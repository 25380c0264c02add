"""Says what the operand of a singular operation is, as the name of a new local."""

from __future__ import annotations

import ast

from gradlint.analysis import Analysis, patterns
from gradlint.ir.nodes import Node
from gradlint.ops import VIEWS, Op

_ROLES = {Op.DIV: "divisor", Op.SQRT: "radicand", Op.RSQRT: "radicand", Op.POW: "base"}
_STATISTICS = {Op.NORM: "norm", Op.STD: "std", Op.SUM: "total", Op.VAR: "variance"}
_SHORTEST_SUBJECT = len("self") + 1
_LONGEST_NAME = 22


def name_for(node: Node, facts: Analysis) -> str:
    """Return a name such as `divisor`, `norm` or `text_embeds_norm`."""
    index = int(node.op is Op.DIV)
    kind, measured = _kind(node, node.inputs[index], facts)
    written = node.operand_syntax(index)
    read = {it.id for it in ast.walk(written) if isinstance(it, ast.Name)} if written else set()
    subjects = [*read - node.frame.module.bindings.keys()]
    is_telling = len(subjects) == 1 and _SHORTEST_SUBJECT <= len(subjects[0]) < _LONGEST_NAME - len(
        kind
    )
    # `(weights * 2).sum()` is a total, but not that of the weights.
    is_its_own = measured is None or _is_variable(*measured)
    return f"{subjects[0]}_{kind}" if is_telling and is_its_own else kind


def _kind(node: Node, operand: Node, facts: Analysis) -> tuple[str, tuple[Node, int] | None]:
    """Return what an operand is and, for a statistic, the input that it is one of."""
    is_root = node.op in (Op.SQRT, Op.RSQRT) or (
        node.op is Op.POW and patterns.number(node.inputs[1]) == 0.5
    )
    if is_root and _is_sum_of_squares(operand, facts):
        return "squares", None
    if operand.op not in _STATISTICS or not (node.op is Op.DIV or operand.op is Op.VAR):
        return "radicand" if is_root else _ROLES.get(node.op, "operand"), None
    term = operand.inputs[0]
    if operand.op is Op.SUM and patterns.squared(term, facts.trait_analysis):
        return "squared_norm", (term, 0)
    if operand.op is Op.SUM and term.op is Op.ABS:
        return "l1_norm", (term, 0)
    return _STATISTICS[operand.op], (operand, 0)


def _is_sum_of_squares(node: Node, facts: Analysis) -> bool:
    node = patterns.unwrap(node, VIEWS | {Op.SUM, Op.MEAN})
    if node.op is Op.ADD:
        return all(_is_sum_of_squares(each, facts) for each in node.inputs)
    return patterns.squared(node, facts.trait_analysis) is not None


def _is_variable(user: Node, index: int) -> bool:
    return isinstance(user.operand_syntax(index), ast.Name | ast.Subscript)
