"""Applies the mixed precision that a file asks of its trainer, or of Keras."""

from __future__ import annotations

from gradlint.frameworks import contracts
from gradlint.frameworks.precision import LAYER_METHOD, LAYERS
from gradlint.ir.nodes import Node
from gradlint.ir.options import Options
from gradlint.lower.context import Context
from gradlint.lower.values import Function
from gradlint.ops import Op

_RUN_BY_TRAINER = contracts.TRAINING_HOOKS | contracts.FORWARD_METHODS


def entering(ctx: Context, function: Function) -> Context:
    """Return the context of a function that a trainer would call under autocast."""
    is_run = function.outline.name in _RUN_BY_TRAINER and function.module is ctx.shared.checked
    stated = function.module.mixed_precision if is_run and not ctx.autocast else None
    if stated is None or (stated.device == LAYERS) != (function.outline.name == LAYER_METHOD):
        return ctx
    inputs = (ctx.constant(True, stated.call), ctx.constant(stated.device, stated.call))
    manager = ctx.emit(Op.AUTOCAST, inputs, stated.call)
    manager.options = Options(dtype=ctx.constant(stated.dtype, stated.call))
    return ctx.entering(manager)


def convert_input(ctx: Context, function: Function, argument: Node) -> None:
    """A Keras layer casts its first argument to the policy's dtype."""
    is_first = [each for each, _ in function.outline.parameters[1:2]] == [argument.syntax]
    if is_first and ctx.autocast and ctx.autocast.inputs[1].value == LAYERS:
        argument.autocast = ctx.autocast
