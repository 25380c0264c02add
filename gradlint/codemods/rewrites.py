"""Writes the repairs that replace an expression by a stable form of it."""

from __future__ import annotations

import ast
import re

from gradlint.analysis.singularities import EUCLIDEAN, norm_order
from gradlint.codemods import code
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.rulebook import repairs

_WHY_A_COPY = "Copied, so that a later in-place write cannot break the backward pass."


def options_of(node: Node | None, draft: Draft) -> dict[str, Code | None]:
    """Return the axis and like options of a call, as code."""
    written: dict[str, Code | None] = {}
    for name, option in node.options.passed.items() if node else ():
        if isinstance(option.node.value, int) and option.syntax is None:
            written[name] = number(option.node.value)
        elif option.syntax is not None and node and node.frame is draft.frame:
            written[name] = draft.read(option.syntax)
        elif name in ("axis", "keepdims", "ddof", "ord"):
            written[name] = code.parse("None") if option.node.is_none else _unwritable()
    return written


def _unwritable() -> Code:
    raise Unwritable


def _squares(node: Node, draft: Draft) -> Code:
    """Return what a norm is the root of."""
    operands = [draft.read(draft.operand(node, index)) for index in range(len(node.inputs))]
    options = options_of(node, draft)
    if node.op is Op.STD:
        return draft.write("var", x=operands[0], **options)
    if node.op is Op.HYPOT:
        return fill(
            "a + b",
            {name: draft.write("square", x=x) for name, x in zip("ab", operands, strict=True)},
        )
    axis = node.options.axis
    # Of a matrix, the 2-norm is the largest singular value.
    spectral = (
        norm_order(node) == 2 and node.options.matrix and not (axis and isinstance(axis.value, int))
    )
    if (
        node.op is not Op.NORM
        or norm_order(node) not in EUCLIDEAN
        or spectral
        or not node.options.rewritable
    ):
        raise Unwritable
    dtype = draft.facts.traits(node.inputs[0]).dtype
    if node.inputs[0].op is Op.JOIN and not node.inputs[0].operands:
        raise Unwritable  # a list, which only some functions accept
    if dtype == "complex" and draft.framework.has_complex_norms:
        raise Unwritable
    x = operands[0] if dtype and "float" in dtype else draft.write("abs", x=operands[0])
    return draft.write("sum", x=draft.write("square", x=x), **options)


@write.register
def _softened_norm(repair: repairs.SoftenedNorm, draft: Draft) -> None:
    whole = draft.whole(repair.node)
    values = {"x": _squares(repair.node, draft), "epsilon": number(draft.facts.settings.epsilon)}
    draft.replace(whole, draft.write("sqrt", x=fill("x + epsilon", values)))


def adapted(x: Code, node: Node, index: int, place: ast.expr, draft: Draft) -> Code:
    """Return an operand as a floating-point tensor, or as a copy, if the fix needs one."""
    is_shared = draft.lacks(Need.OPERAND_UNCHANGED, node, index)
    if draft.lacks(Need.FLOATING, node, index):
        x, step = draft.write("floating", x=x), "`* 1.0`" if _multiplies(draft) else "Dividing by 1"
        writes = ", and later in-place writes to it" * is_shared
        draft.explain(f"{step} allows integer input{writes}.", place)
    elif is_shared:
        x = draft.write("copy", x=x)
        draft.explain(_WHY_A_COPY, place)
    _note_new_float(node, index, draft)
    return x


def _multiplies(draft: Draft) -> bool:
    return "*" in draft.framework.templates.get("floating", "")


def _note_new_float(node: Node, index: int, draft: Draft) -> None:
    """Record that an operand is now a new tensor, which no other code can write to."""
    draft.do_without(Need.FLOATING, node, index)
    draft.do_without(Need.OPERAND_UNCHANGED, node, index)


@write.register
def _rewrite(repair: repairs.Rewrite, draft: Draft) -> None:
    whole = draft.whole(repair.node)
    options = options_of(repair.configured, draft)
    values: dict[str, Code | None] = {}
    used: list[ast.expr] = []
    formula = repair.formula
    for name, (node, index) in repair.operands.items():
        if node.frame is not draft.frame or node.in_place or node.has_other_arguments:
            raise Unwritable
        used.append(syntax := draft.operand(node, index))
        twice = (
            repair.formula.replace("(", " ").replace(")", " ").replace(",", " ").split().count(name)
            > 1
        )
        template = draft.framework.templates.get(repair.formula.partition("(")[0], "")
        if len(re.findall(rf"\b{name}\b", template)) > 1 and not isinstance(syntax, ast.Name):
            value = draft.bind(draft.read(syntax), "selected", syntax)
        else:
            value = draft.repeatable(syntax, "operand") if twice else draft.read(syntax)
        is_negated = f"(-{name})" in formula and not twice and node.inputs[index].op is not Op.NEG
        if is_negated and draft.lacks(Need.FLOATING, node, index) and _multiplies(draft):
            # One factor negates and converts, and needs no comment.
            formula = formula.replace(f"(-{name})", f"(-1.0 * {name})")
            _note_new_float(node, index, draft)
        values[name] = new = adapted(value, node, index, whole, draft)
        if twice and new is not value and draft.can_bind_before(syntax):
            values[name] = draft.bind(new, "operand", syntax)
    configured = repair.configured.options.passed.values() if repair.configured else ()
    used += [each.syntax for each in configured if isinstance(each.syntax, ast.expr)]
    inside = set(ast.walk(whole))
    for syntax in used:
        if syntax not in inside and not draft.holds_at(syntax, whole):
            raise Unwritable
    kept = {part for syntax in used for part in ast.walk(syntax)}
    if any(
        isinstance(part, ast.Call) and part not in kept and part not in draft.facts.graph.pure_calls
        for part in inside
    ):
        raise Unwritable

    def expand(template: str, arguments: list[Code]) -> Code:
        operands: dict[str, Code | None] = dict(zip("xy", arguments, strict=False))
        return draft.write(template, **operands, **options)

    new = fill(formula, values, expand=expand)
    if draft.lacks(Need.RESULT_UNCHANGED, repair.node):
        new = draft.write("copy", x=new)
        draft.explain(_WHY_A_COPY, whole)
        draft.do_without(Need.RESULT_UNCHANGED, repair.node)
    draft.replace(whole, new)
    draft.drop_unused(whole, kept)


@write.register
def _replace(repair: repairs.Replace, draft: Draft) -> None:
    node = repair.node
    if node.frame is not draft.frame or node.is_part or not isinstance(node.syntax, ast.expr):
        raise Unwritable
    draft.replace(node.syntax, repair.expression)
    for line in repair.imports:
        draft.require(line)
