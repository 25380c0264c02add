"""Writes each kind of repair into a draft."""

from __future__ import annotations

import ast
from functools import singledispatch

from gradlint.codemods import code
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.draft import Draft
from gradlint.codemods.scope import start_of
from gradlint.facts import shapes
from gradlint.facts.singularities import EUCLIDEAN, order
from gradlint.frameworks.ops import Op
from gradlint.graph.nodes import Node
from gradlint.rulebook import repairs


@singledispatch
def write(repair: repairs.Repair, draft: Draft) -> None:
    """Add the edits of a repair to a draft, or raise `Unwritable`."""
    raise Unwritable


def _literal_bounds(node: Node, syntax: ast.expr, draft: Draft) -> list[ast.expr | None] | None:
    """Return where the bounds of a clamp are written, if the clamp is the operand itself."""
    if node.op not in (Op.CLIP, Op.MAXIMUM) or node.syntax is not syntax or node.is_part:
        return None
    written = [node.operand_syntax(index) for index in range(1, len(node.inputs))]
    return [each if isinstance(each, ast.expr) else None for each in written]


@write.register
def _floor(repair: repairs.Floor, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    operand = repair.node.inputs[repair.index]
    low = number(draft.facts.settings.epsilon if repair.low is None else repair.low)
    bounds = _literal_bounds(operand, syntax, draft)
    if bounds and isinstance(bounds[0], ast.Constant) and bounds[0].value == 0:
        draft.replace(bounds[0], low)
    else:
        draft.replace(syntax, draft.write("floor", x=draft.read(syntax), low=low))


@write.register
def _add_epsilon(repair: repairs.AddEpsilon, draft: Draft) -> None:
    syntax = draft.operand(repair.node, 0)
    epsilon = number(draft.facts.settings.epsilon)
    draft.replace(syntax, fill("x + epsilon", {"x": draft.read(syntax), "epsilon": epsilon}))


@write.register
def _margin(repair: repairs.Margin, draft: Draft) -> None:
    syntax, operand = draft.operand(repair.node, 0), repair.node.inputs[0]
    margin = {"margin": number(repair.margin)}
    bounds = _literal_bounds(operand, syntax, draft) or []
    if repair.above_one:
        low = fill("1 + margin", margin)
        if bounds and isinstance(bounds[0], ast.Constant) and bounds[0].value == 1:
            draft.replace(bounds[0], low)
        else:
            draft.replace(syntax, draft.write("floor", x=draft.read(syntax), low=low))
        return
    low, high = fill("-1 + margin", margin), fill("1 - margin", margin)
    ends = [draft.facts.bounds(each).range.point for each in operand.inputs[1:]] if bounds else []
    if len(bounds) == 2 and bounds[0] and bounds[1] and None not in ends:
        for written, end, new in zip(bounds, ends, (low, high), strict=True):
            if written and abs(end or 0) > 1 - repair.margin:
                draft.replace(written, new)
    else:
        draft.replace(syntax, draft.write("clip", x=draft.read(syntax), low=low, high=high))


def _substituted(x: Code, keep: Code, value: int, draft: Draft) -> Code:
    """Return `where(keep, x, value)`, where `x` may be written twice if the framework needs it."""
    filler = number(value)
    if draft.has_template("one"):
        filler = draft.write("zero" if value == 0 else "one", x=x)
        filler = (
            filler if value in (0, 1) else fill("value * x", {"value": number(value), "x": filler})
        )
    return draft.write("where", keep=keep, x=x, fill=filler)


def _name_for(node: Node) -> str:
    return {Op.DIV: "divisor", Op.SQRT: "squares", Op.RSQRT: "squares", Op.POW: "base"}.get(
        node.op, "operand"
    )


@write.register
def _guard_by_mask(repair: repairs.GuardByMask, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    keep = _condition(repair, syntax, draft)
    repeated = draft.has_template("one")
    x = draft.repeatable(syntax, _name_for(repair.node)) if repeated else draft.read(syntax)
    draft.replace(syntax, _substituted(x, keep, repair.fill, draft))


def _condition(repair: repairs.GuardByMask, place: ast.expr, draft: Draft) -> Code:
    """Return the mask's condition as it can be written at the operand."""
    mask, condition = repair.mask, repair.condition
    if mask.frame is not draft.frame:
        raise Unwritable
    candidates = [(condition, mask.operand_syntax(mask.inputs.index(condition)))]
    if condition.frame is draft.frame and not condition.is_part and not condition.in_place:
        candidates.append((condition, condition.syntax if condition.inputs else None))
    for node, syntax in candidates:
        if not isinstance(syntax, ast.expr) or syntax not in draft.scope.parents:
            continue
        same_statement = draft.scope.statement(syntax) is draft.scope.statement(place)
        if not draft.scope.means_the_same_at(syntax, place):
            continue
        if same_statement:
            return _as_truth(
                node, draft.repeatable(syntax, "selected", replace=True), repair, draft
            )
        runs_anyway = mask.guard is _guard_at(repair.node, draft) or start_of(syntax) < start_of(
            place
        )
        if draft.is_pure(syntax) and runs_anyway and "#" not in draft.module.text(syntax):
            return _as_truth(node, draft.read(syntax), repair, draft)
    raise Unwritable


def _guard_at(node: Node, draft: Draft) -> object:
    """Return the conditions at the place in the draft's function that leads to a node."""
    if node.frame is draft.frame:
        return node.guard
    return next(frame.guard for frame in node.frame.stack() if frame.caller is draft.frame)


def _as_truth(node: Node, written: Code, repair: repairs.GuardByMask, draft: Draft) -> Code:
    is_boolean = draft.facts.traits(node).dtype == "bool"
    if repair.mask.op not in (Op.WHERE, Op.FILL) and not is_boolean:
        return draft.write("differs", x=written, point=number(0))
    if repair.keep_when:
        return written
    # Only `==` and `!=` are each other's opposite at NaN too.
    flipped = code.opposite(written)
    if flipped is not None:
        return flipped
    return (
        fill("~x", {"x": written})
        if is_boolean and not draft.has_template("one")
        else draft.write("not", x=written)
    )


def _test(
    x: Code, point: float | None, between: tuple[float | None, float | None], draft: Draft
) -> Code:
    if point is not None:
        return draft.write("differs", x=x, point=number(point))
    low, high = between
    tests = [
        fill(template, {"x": x, "end": number(end)})
        for template, end in (("x > end", low), ("x < end", high))
        if end is not None
    ]
    return tests[0] if len(tests) == 1 else fill("a & b", dict(zip("ab", tests, strict=True)))


@write.register
def _guard_by_test(repair: repairs.GuardByTest, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    x = draft.repeatable(syntax, _name_for(repair.node))
    keep = _test(x, repair.point, repair.between, draft)
    draft.replace(syntax, _substituted(x, keep, repair.fill, draft))


@write.register
def _guard_origin(repair: repairs.GuardOrigin, draft: Draft) -> None:
    if repair.node.frame is not draft.frame:
        raise Unwritable
    y = draft.repeatable(draft.operand(repair.node, 0), "rise", replace=True)
    syntax = draft.operand(repair.node, 1)
    x = draft.repeatable(syntax, "run")
    tests = {
        name: draft.write("differs", x=each, point=number(0)) for name, each in (("a", y), ("b", x))
    }
    draft.replace(syntax, _substituted(x, fill("a | b", tests), 1, draft))


def _exact_root(x: Code, keep: Code, draft: Draft, exponent: Code | None = None) -> Code:
    inner = _substituted(x, keep, 1, draft)
    root = fill("x ** p", {"x": inner, "p": exponent}) if exponent else draft.write("sqrt", x=inner)
    zero = draft.write("zero", x=x) if draft.has_template("zero") else number(0)
    return draft.write("where", keep=keep, x=root, fill=zero)


@write.register
def _exact_zero(repair: repairs.ExactZero, draft: Draft) -> None:
    node = repair.node
    whole = draft.whole(node)
    x = draft.repeatable(draft.operand(node, 0), _name_for(node))
    # `not (x <= 0)` lets a NaN through, where `x > 0` would hide it.
    keep = draft.write("differs", x=x, point=number(0))
    if repair.positive_only:
        keep = draft.write("not", x=fill("x <= 0", {"x": x}))
    exponent = draft.read(draft.operand(node, 1)) if node.op is Op.POW else None
    draft.replace(whole, _exact_root(x, keep, draft, exponent))


def _options(node: Node | None, draft: Draft) -> dict[str, Code | None]:
    """Return the axis and like options of a call, as code."""
    written: dict[str, Code | None] = {}
    for name, option in node.options.items() if node else ():
        if isinstance(option.node.value, int) and option.syntax is None:
            written[name] = number(option.node.value)
        elif option.syntax is not None and node and node.frame is draft.frame:
            written[name] = draft.read(option.syntax)
        elif name in ("axis", "keepdims", "ddof"):
            written[name] = code.parse("None") if option.node.is_none else _unwritable()
    return written


def _unwritable() -> Code:
    raise Unwritable


def _squares(node: Node, draft: Draft) -> Code:
    """Return what a norm is the root of."""
    operands = [draft.read(draft.operand(node, index)) for index in range(len(node.inputs))]
    options = _options(node, draft)
    if node.op is Op.STD:
        return draft.write("var", x=operands[0], **options)
    if node.op is Op.HYPOT:
        return fill(
            "a + b",
            {name: draft.write("square", x=x) for name, x in zip("ab", operands, strict=True)},
        )
    axis = node.option("axis")
    # Of a matrix, the 2-norm is the largest singular value.
    spectral = (
        order(node) == 2 and node.literal("matrix") and not (axis and isinstance(axis.value, int))
    )
    if (
        node.op is not Op.NORM
        or order(node) not in EUCLIDEAN
        or spectral
        or node.literal("rewritable") is False
    ):
        raise Unwritable
    dtype = draft.facts.traits(node.inputs[0]).dtype
    if node.inputs[0].op is Op.JOIN and not node.inputs[0].operands:
        raise Unwritable  # a list, which only some functions accept
    if dtype == "complex" and draft.has_template("one"):
        raise Unwritable  # TensorFlow's norm of a complex tensor is complex
    x = operands[0] if dtype and "float" in dtype else draft.write("abs", x=operands[0])
    return draft.write("sum", x=draft.write("square", x=x), **options)


@write.register
def _guarded_norm(repair: repairs.GuardedNorm, draft: Draft) -> None:
    whole = draft.whole(repair.node)
    squares = _squares(repair.node, draft)
    if not repair.exact:
        values = {"x": squares, "epsilon": number(draft.facts.settings.epsilon)}
        draft.replace(whole, draft.write("sqrt", x=fill("x + epsilon", values)))
        return
    if draft.can_bind_before(whole) or not draft.is_pure(whole):
        squares = draft.bind(squares, "squares", whole)
    draft.replace(
        whole, _exact_root(squares, draft.write("differs", x=squares, point=number(0)), draft)
    )


@write.register
def _rewrite(repair: repairs.Rewrite, draft: Draft) -> None:
    whole = draft.whole(repair.node)
    options = _options(repair.configured, draft)
    values: dict[str, Code | None] = {}
    used: list[ast.expr] = []
    for name, (node, index) in repair.operands.items():
        if node.frame is not draft.frame or node.in_place or node.has_other_arguments:
            raise Unwritable
        used.append(syntax := draft.operand(node, index))
        twice = (
            repair.formula.replace("(", " ").replace(")", " ").replace(",", " ").split().count(name)
            > 1
        )
        values[name] = draft.repeatable(syntax, "operand") if twice else draft.read(syntax)
    configured = repair.configured.options.values() if repair.configured else ()
    used += [each.syntax for each in configured if isinstance(each.syntax, ast.expr)]
    inside = set(ast.walk(whole))
    for syntax in used:
        if syntax not in inside and not (
            draft.is_pure(syntax) and draft.scope.means_the_same_at(syntax, whole)
        ):
            raise Unwritable
    kept = {part for syntax in used for part in ast.walk(syntax)}
    if any(
        isinstance(part, ast.Call) and part not in kept and part not in draft.facts.graph.pure_calls
        for part in inside
    ):
        raise Unwritable

    def expand(template: str, arguments: list[Code]) -> Code:
        named: dict[str, Code | None] = dict(zip("xy", arguments, strict=False))
        return draft.write(template, **named, **options)

    draft.replace(whole, fill(repair.formula, values, expand=expand))


@write.register
def _set_keyword(repair: repairs.SetKeyword, draft: Draft) -> None:
    node = repair.node
    if node.frame is not draft.frame or not isinstance(node.syntax, ast.Call):
        raise Unwritable
    option = node.options.get(repair.name)
    if option and isinstance(option.syntax, ast.expr):
        draft.replace(option.syntax, number(repair.value))
        return
    arguments: list[ast.expr | ast.keyword] = [*node.syntax.args, *node.syntax.keywords]
    if any(isinstance(each, ast.keyword) and each.arg is None for each in arguments):
        raise Unwritable
    call = draft.read(node.syntax)
    draft.extend(node.syntax, code.with_keyword(call, repair.name, number(repair.value)))


@write.register
def _set_operand(repair: repairs.SetOperand, draft: Draft) -> None:
    if (
        shapes.unwrap(repair.node.inputs[repair.index]).op is Op.FILLED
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
