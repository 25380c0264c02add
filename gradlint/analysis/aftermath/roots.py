"""Tells whether a project's own function is the square root, with a guard that changes nothing."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Node
from gradlint.ops import Op


def exact_root_in(result: Node, argument: ast.arg) -> Framework | None:
    """Return the framework of `where(x != 0, sqrt(where(x != 0, x, 1)), 0)`.

    A test of `x > 0` will not do: it turns a NaN into 0.
    """
    tested = patterns.tested_for_zero(result)
    if tested is None or tested.syntax is not argument or result.inputs[1].op is not Op.SQRT:
        return None
    inner = result.inputs[1].inputs[0]
    if inner.op is not Op.WHERE or inner.inputs[1] is not tested:
        return None
    tests = [patterns.unwrap(each.inputs[0]) for each in (result, inner)]
    is_exact = all(
        it.op is Op.NE and it.inputs[0] is tested and patterns.number(it.inputs[1]) == 0
        for it in tests
    )
    return result.framework if is_exact else None
