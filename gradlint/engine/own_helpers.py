"""Finds the guarded square root that a project already has, for a fix to call."""

from __future__ import annotations

from contextlib import closing

from gradlint.analysis.patterns import tested_for_zero
from gradlint.lower.lowering import Lowering
from gradlint.lower.values import Function
from gradlint.ops import Op


def guarded_roots(lowering: Lowering) -> list[str]:
    """Return the file's names for functions that are `sqrt` exactly, with a double `where`."""
    module, shared = lowering.checked, lowering.shared
    with closing(lowering):
        ctx = shared.new_graph(module)
        named = (each for each in module.bindings if str(Op.SQRT) in each.lower())
        values = {name: shared.names.global_value(ctx, module, name) for name in named}
        return [
            name
            for name, value in values.items()
            if isinstance(value, Function) and _is_guarded_root(value, lowering)
        ]


def _is_guarded_root(function: Function, lowering: Lowering) -> bool:
    outline = function.outline
    if len(outline.parameters) != 1 or outline.decorators or outline.parent:
        return False
    graph = lowering.lower_in(lowering.shared._replace(checked=function.module), outline)
    for result in [each for each, frame in graph.returned.items() if frame.caller is None][:1]:
        tested = tested_for_zero(result)
        root = result.inputs[1] if tested else result
        inner = root.inputs[0] if root.op is Op.SQRT else root
        is_argument = tested is not None and tested.syntax is outline.parameters[0][0]
        return is_argument and inner.op is Op.WHERE and inner.inputs[1] is tested
    return False
