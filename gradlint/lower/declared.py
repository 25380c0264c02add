"""Applies what the user declares to the code that is being lowered."""

from __future__ import annotations

import ast

from gradlint.ir.nodes import Node
from gradlint.lower.context import Context
from gradlint.lower.values import Value
from gradlint.ops import Op
from gradlint.outline.syntax import dotted_name


def assumed(ctx: Context, value: Value, read: ast.Name | ast.Attribute) -> Value:
    """Return what a variable or an attribute holds, with the assumptions about its name."""
    declarations, settings = ctx.frame.module.declarations, ctx.shared.declared.assumed
    if not (declarations.assumed or settings) or not isinstance(value, Node):
        return value
    dotted, function = dotted_name(read), ctx.frame.function
    found = list(declarations.about(dotted, read.lineno))
    scopes = function.lineage() if function else ()
    parameters = (parameter.arg for each in scopes for parameter, _ in each.parameters)
    if settings and (isinstance(read, ast.Attribute) or dotted in parameters):
        found += [each for each in settings if each.is_about(dotted)]
    for assumption in found if value.op is not Op.CONSTANT else ():
        value = ctx.emit(Op.IDENTITY, (value,), read)
        value.assumption = assumption
    return value


def entering(ctx: Context, row: int) -> Context:
    """Return the context of the function or module that starts at a row."""
    module = ctx.frame.module
    path = module.source.path
    is_untrained = module.declarations.is_untrained(row) or (
        path and ctx.shared.declared.is_untrained(path)
    )
    return ctx._replace(tapes=None) if is_untrained else ctx
