"""Writes the repairs that add a bound, an epsilon, an argument or a line."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.codemods import code, plain
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.rewrites import adapted
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.rulebook import repairs
from gradlint.rulebook.guards import is_gradient_penalty


def _literal_bounds(node: Node, syntax: ast.expr, draft: Draft) -> list[ast.expr | None] | None:
    """Return where the bounds of a clamp are written, if the clamp is the operand itself."""
    if node.op not in (Op.CLIP, Op.MAXIMUM) or node.syntax is not syntax or node.is_part:
        return None
    written = [node.operand_syntax(index) for index in range(1, len(node.inputs))]
    return [each if isinstance(each, ast.expr) else None for each in written]


def _epsilon(repair: repairs.Repair, draft: Draft) -> Code:
    """The code's own epsilon may be larger, so a fix that is meant to be safe does without."""
    facts = draft.facts
    is_meant_safe = facts.settings.fix_style == "epsilon" or is_gradient_penalty(repair.node, facts)
    own = None if is_meant_safe else draft.own_epsilon()
    return code.parse(own) if own else number(facts.settings.epsilon)


@write.register
def _floor(repair: repairs.Floor, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    operand = repair.node.inputs[repair.index]
    node, index = repair.node, repair.index
    low = _epsilon(repair, draft) if repair.low is None else number(repair.low)
    bounds = _literal_bounds(operand, syntax, draft)
    is_count = (repair.effect, repair.low) == (repairs.Effect.UNIT_DIVISOR, 1)
    if bounds and isinstance(bounds[0], ast.Constant) and bounds[0].value == 0:
        draft.replace(bounds[0], low)
        for need in Need:
            draft.do_without(need, node, index)
    elif is_count and plain.goes_plain(syntax, node, index, draft):
        draft.replace(syntax, plain.nonzero(syntax, node, index, "count", draft))
    else:
        x = adapted(draft.read(syntax), node, index, syntax, draft)
        draft.replace(syntax, draft.write("floor", x=x, low=low))


@write.register
def _add_epsilon(repair: repairs.AddEpsilon, draft: Draft) -> None:
    syntax = draft.operand(repair.node, 0)
    epsilon = _epsilon(repair, draft)
    draft.replace(syntax, fill("x + epsilon", {"x": draft.read(syntax), "epsilon": epsilon}))


@write.register
def _margin(repair: repairs.Margin, draft: Draft) -> None:
    syntax, operand = draft.operand(repair.node, repair.index), repair.node.inputs[repair.index]
    edges = {at: edge for at, edge in enumerate((repair.low, repair.high)) if edge is not None}
    new = {at: _inside(edge, repair.margin, is_upper=bool(at)) for at, edge in edges.items()}
    # A clamp that the author wrote with numbers is moved, and not wrapped in another.
    written = dict(enumerate(_literal_bounds(operand, syntax, draft) or ()))
    ends = {at: draft.facts.bounds(operand.inputs[at + 1]).range.point for at in written}
    if all(written.get(at) and ends[at] is not None for at in edges):
        for at, edge in edges.items():
            inward = ((ends[at] or 0) - edge) * (-1 if at else 1)
            if inward < repair.margin and (bound := written[at]):
                draft.replace(bound, new[at])
    elif 1 in new:
        low = new.get(0) or code.parse('float("-inf")')
        draft.replace(syntax, draft.write("clip", x=draft.read(syntax), low=low, high=new[1]))
    else:
        draft.replace(syntax, draft.write("floor", x=draft.read(syntax), low=new[0]))


def _inside(edge: float, margin: float, *, is_upper: bool) -> Code:
    if not edge:
        return number(-margin if is_upper else margin)
    values = {"edge": number(edge), "margin": number(margin)}
    return fill("edge - margin" if is_upper else "edge + margin", values)


@write.register
def _clip(repair: repairs.Clip, draft: Draft) -> None:
    syntax, low, high = draft.operand(repair.node, 0), number(-repair.limit), number(repair.limit)
    draft.replace(syntax, draft.write("clip", x=draft.read(syntax), low=low, high=high))


@write.register
def _set_keyword(repair: repairs.SetKeyword, draft: Draft) -> None:
    node = repair.node
    if node.frame is not draft.frame or not isinstance(node.syntax, ast.Call):
        raise Unwritable
    is_epsilon = repair.name == draft.framework.epsilon_keyword
    option = node.options.passed.get("epsilon" if is_epsilon else repair.name)
    if option and isinstance(option.syntax, ast.expr):
        draft.replace(option.syntax, number(repair.value))
        return
    if any(each.arg in (None, repair.name) for each in node.syntax.keywords):
        raise Unwritable
    call = draft.read(node.syntax)
    draft.extend(node.syntax, code.with_keyword(call, repair.name, number(repair.value)))


@write.register
def _set_operand(repair: repairs.SetOperand, draft: Draft) -> None:
    if (
        patterns.unwrap(repair.node.inputs[repair.index]).op is Op.FILLED
        or repair.node.frame is not draft.frame
    ):
        raise Unwritable
    draft.replace(draft.operand(repair.node, repair.index), number(repair.value))


@write.register
def _watch(repair: repairs.Watch, draft: Draft) -> None:
    tape, name = repair.node.inputs[2], repair.tensor.name
    if tape.frame is not draft.frame or repair.node.frame is not draft.frame:
        raise Unwritable
    item = draft.scope.parents[tape.syntax]
    block = draft.scope.parents[item]
    written = repair.node.operand_syntax(1)
    source = (
        next((each for each in ast.walk(written) if getattr(each, "id", None) == name), None)
        if written
        else None
    )
    if not isinstance(block, ast.With) or not isinstance(source, ast.Name) or not tape.name:
        raise Unwritable
    if not draft.scope.is_unchanged(source.id, block, draft.scope.statement(source)):
        raise Unwritable
    draft.insert_line(f"{tape.name}.watch({source.id})", block.body[0])
