"""The small functions that a fix adds to a file, once, so that each use stays one call."""

from __future__ import annotations

import ast
from itertools import count

from gradlint.codemods import code
from gradlint.codemods.code import Code, number
from gradlint.codemods.draft import Draft
from gradlint.codemods.edits import indent_unit
from gradlint.codemods.layout import wrapped
from gradlint.source.concrete import source_of

_NORM_PARAMETERS = "axis=None, keepdims=False"


def substituted(x: Code, keep: Code, value: float, draft: Draft, where: str = "where") -> Code:
    """Return `where(keep, x, value)`, where `x` may be written twice if the framework needs it."""
    filler = number(value)
    if draft.framework.needs_full_fillers:
        filler = draft.write("zero" if value == 0 else "one", x=x)
        if value not in (0, 1):
            filler = code.fill("value * x", {"value": number(value), "x": filler})
    return draft.write(where, keep=keep, x=x, fill=filler)


def safe_sqrt(draft: Draft) -> Code:
    if own := draft.own_root():
        return code.parse(own)
    x, nonzero, root = map(code.parse, ("x", "nonzero", "root"))
    with draft.at_top_level():
        body = {
            "nonzero =": draft.write("differs", x=x, point=number(0)),
            "root =": draft.write("sqrt", x=substituted(x, nonzero, 1, draft)),
            "return": substituted(root, nonzero, 0, draft),
        }
    return _define("_safe_sqrt", "x", "The square root, with a gradient of 0 at 0.", body, draft)


def safe_hypot(draft: Draft) -> Code:
    x, y, nonzero, length = map(code.parse, ("x", "y", "nonzero", "length"))
    with draft.at_top_level():
        body = {
            "nonzero =": draft.write("differs", x=draft.write("hypot", x=x, y=y), point=number(0)),
            "length =": draft.write("hypot", x=substituted(x, nonzero, 1, draft), y=y),
            "return": substituted(length, nonzero, 0, draft),
        }
    return _define("_safe_hypot", "x, y", "The hypotenuse, with a gradient of 0 at 0.", body, draft)


def safe_norm(draft: Draft, *, has_order: bool, as_divisor: bool) -> Code:
    x, nonzero, length = map(code.parse, ("x", "nonzero", "length"))
    order = code.parse("ord") if has_order else None

    def norm(of: Code, keepdims: str) -> Code:
        return draft.write(
            "norm", x=of, ord=order, axis=code.parse("axis"), keepdims=code.parse(keepdims)
        )

    where = "broadcasting_where" if draft.module.uses_tensorflow_1 else "where"
    with draft.at_top_level():
        body = {
            "nonzero =": draft.write("differs", x=norm(x, "True"), point=number(0)),
            "x =": substituted(x, nonzero, 1, draft, where),
            "return" if as_divisor else "length =": norm(x, "keepdims"),
        }
        if not as_divisor:
            body["return"] = substituted(
                length, draft.write("shaped", x=nonzero, y=length), 0, draft
            )
    name = f"_{'nonzero' if as_divisor else 'safe'}_{'p_' * has_order}norm"
    purpose = (
        "to divide by: that of a zero vector is not 0"
        if as_divisor
        else "with a gradient of 0 at 0"
    )
    parameters = f"x, {'ord, ' * has_order}{_NORM_PARAMETERS}"
    return _define(name, parameters, f"The norm, {purpose}.", body, draft)


def one_for_zero(draft: Draft) -> Code:
    x = code.parse("x")
    with draft.at_top_level():
        body = {"return": substituted(x, draft.write("differs", x=x, point=number(0)), 1, draft)}
    return _define("_one_for_zero", "x", "Put 1 in place of each 0.", body, draft)


def _define(name: str, parameters: str, summary: str, body: dict[str, Code], draft: Draft) -> Code:
    """Return the name of a helper, which is added unless the file has it."""
    module, unit, limit = draft.module, indent_unit(draft.module), draft.line_limit
    statements = (f"{unit}{start} {source_of(value)}" for start, value in body.items())
    lines = [line for each in statements for line in wrapped(each, limit, unit)]
    wanted = ast.parse("\n".join((f"def helper({parameters}):", *lines))).body[0]
    for fresh in (name if at == 1 else f"{name}_{at}" for at in count(1)):
        binders = module.bindings.get(fresh, ())
        if fresh in draft.scope.bound:
            continue
        if not binders:
            header = (f"def {fresh}({parameters}):", f'{unit}"""{summary}"""')
            draft.define([*header, *lines])
        if not binders or (
            len(binders) == 1 and draft.is_at_hand(binders[0]) and _is_same(binders[0], wanted)
        ):
            break
    return code.parse(fresh)


def _is_same(found: ast.AST, wanted: ast.AST) -> bool:
    if not isinstance(found, ast.FunctionDef) or not isinstance(wanted, ast.FunctionDef):
        return False
    body = found.body[ast.get_docstring(found) is not None :]
    return [*map(ast.dump, (found.args, *body))] == [*map(ast.dump, (wanted.args, *wanted.body))]
