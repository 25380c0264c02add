"""Notes the parameters and layers that a module keeps in a plain list, unregistered."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Node, Syntax
from gradlint.lower.context import Context
from gradlint.lower.values import Instance, Layer, Value
from gradlint.ops import Op


def note_listed(
    ctx: Context, place: Syntax | None, values: Iterable[Value], syntax: Syntax
) -> None:
    if not isinstance(place, ast.Attribute) or not isinstance(place.value, ast.Name):
        return
    owner = ctx.shared.names.lookup(ctx, place.value.id, place)
    is_module = any(each.endswith(contracts.TORCH_MODULES) for each in ctx.frame.base_names)
    if not is_module or not isinstance(owner, Instance):
        return
    for value in values:
        if any(value is each for each in owner.attributes.variables.values()):
            continue
        if isinstance(value, Layer) and _has_weights(value):
            memory = ctx.emit(Op.PARAMETER, (ctx.emit(Op.RANDOM, (), syntax),), syntax)
            framework, value = value.framework, ctx.emit(Op.WEIGHT, (memory,), syntax)
            value.framework = framework
        if isinstance(value, Node) and value.op is Op.WEIGHT and value.inputs[0].op is Op.PARAMETER:
            ctx.graph.listed[value] = place.attr


def _has_weights(layer: Layer) -> bool:
    return any(getattr(each, "id", None) == Op.WEIGHT for each in ast.walk(layer.formula))
