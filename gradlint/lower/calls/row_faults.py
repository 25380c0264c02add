"""Checks a row before any call needs it, so that its author hears of a mistake at once."""

from __future__ import annotations

import ast

from gradlint.frameworks.formulas import parse_formula, parse_signature
from gradlint.frameworks.table import Row
from gradlint.ir.options import Options
from gradlint.lower.calls.special_forms import SPECIAL_FORMS
from gradlint.lower.operands import OPERATORS
from gradlint.ops import Op
from gradlint.ops.intervals import ANY

_SYNTAX = (
    *(ast.Name, ast.Constant, ast.Call, ast.keyword, ast.Tuple, ast.Load),
    *(ast.BinOp, *OPERATORS, ast.UnaryOp, ast.USub, ast.IfExp, ast.Compare, ast.Eq),
    *(ast.Lambda, ast.arguments, ast.arg),
)


def row_fault(row: Row) -> str | None:
    """Return what is wrong with a row, as a clause."""
    try:
        signature, formula = parse_signature(row.signature), parse_formula(row.formula)
    except SyntaxError as error:
        return f"it does not parse ({error.msg})"
    parts = list(ast.walk(formula))
    calls = {each.func: each for each in parts if isinstance(each, ast.Call)}
    names = {*signature.keywords.values(), signature.rest}
    names |= {each.arg for each in parts if isinstance(each, ast.arg)}
    for part in parts:
        if not isinstance(part, _SYNTAX):
            return f"a formula cannot hold Python's `{type(part).__name__}`"
        if isinstance(part, ast.Name) and part not in calls and part.id not in names:
            return f"`{part.id}` is not a parameter"
    return next(filter(None, map(_call_fault, calls.values())), None)


def _call_fault(call: ast.Call) -> str | None:
    name = ast.unparse(call.func)
    if name in (*SPECIAL_FORMS, "record", "differentiated", "is_operand"):
        return None
    if name.rstrip("_") not in list(Op):
        return f"`{name}` is not an operation"
    try:
        Op(name.rstrip("_")).record.interval(*[ANY] * len(call.args))
    except TypeError:
        return f"`{name}` does not take {len(call.args)} operands"
    unknown = (each.arg for each in call.keywords if each.arg not in Options._fields)
    return next((f"`{each}` is not an option" for each in unknown), None)
