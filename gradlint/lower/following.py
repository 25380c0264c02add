"""Decides which calls of the project's own functions are followed. Length has no say in it."""

import ast
from functools import partial

from gradlint.frameworks import contracts
from gradlint.lower.context import Context
from gradlint.lower.values import Call, Function
from gradlint.ops import CLAMPS, ROOTS, SELECTIONS, SINGULAR, UNKNOWNS, Op
from gradlint.outline.contents import Contents
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import LONGEST_RELAY, FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.vocabulary import vocabulary

# Calls can fan out without end, so these two stop one graph from growing.
_DEEPEST_CALL = 5
_LARGEST_GRAPH = 3000

RISKY = SINGULAR | ROOTS | {Op.SOFTMAX, Op.LOG_SOFTMAX, Op.FACTOR, Op.AUTOCAST}
_RISKS_AND_GRADIENTS = (SINGULAR | ROOTS) - {Op.DIV, Op.POW}
_MASKING = SELECTIONS | {Op.MUL, Op.NAN_TO_NUM}
NUMERICAL = (
    RISKY
    | _MASKING
    | CLAMPS
    | {Op.ABS, Op.SQUARE, Op.SUM, Op.MEAN, Op.VAR, Op.SIGMOID, Op.TANH, Op.SOFTPLUS, Op.RELU}
)


def can_follow(function: Function) -> bool:
    """Whether a call computes what the function's body says, with the gradient of that."""
    outline = function.outline
    is_dispatched = any(each in contracts.DISPATCHERS for each in outline.decorator_names)
    return not is_dispatched and not has_custom_gradient(function.module, outline)


def is_needed(ctx: Context, call: Call) -> bool:
    """Whether the result of a call can become the operand of a risky operation."""
    frame = ctx.frame
    if ctx.scratch_depth:
        return True
    if frame.function and isinstance(frame.function.syntax, ast.Lambda):
        return frame.is_needed or _holds(frame.function, frame.module, RISKY)
    slicer = (frame.function or frame.module).slicer
    return call.syntax.lineno in slicer.rows_feeding(partial(_is_risky, ctx), frame.is_needed)


def _is_risky(ctx: Context, statement: Contents) -> bool:
    """Whether it holds a risky operation, or calls a helper that does, as `root(energy(x))` may."""
    module, names = ctx.frame.module, ctx.shared.names
    if vocabulary(RISKY).occurs_in(statement, module):
        return True
    is_own = statement.passes_arguments and module is ctx.shared.checked
    defined = (
        name
        for name in (statement.references if is_own else ())
        if isinstance(module.bindings.get(name, [None])[-1], ast.FunctionDef | ast.ImportFrom)
    )
    values = (names.global_value(ctx, module, each) for each in sorted(defined))
    helpers = (it for it in values if isinstance(it, Function) and it.outline.is_relay)
    return any(_holds(each.outline, each.module, RISKY) for each in helpers)


def is_followed(ctx: Context, function: Function, call: Call) -> bool:
    outline, depth = function.outline, ctx.frame.depth + ctx.scratch_depth
    if not can_follow(function) or any(it.function is outline for it in ctx.frame.stack()):
        return False
    if outline.name in ctx.shared.wanted or outline.name in contracts.CONSTRUCTORS:
        return True
    if depth >= _DEEPEST_CALL or len(ctx.graph.nodes) > _LARGEST_GRAPH:
        return False
    given, _ = call.passed_to(function)
    is_after = any(each.op in _RISKS_AND_GRADIENTS for each in given)
    if function.closure or ((is_after or is_needed(ctx, call)) and _computes(function, ctx, depth)):
        return True
    if ctx.scratch_depth or depth > 1:
        return False
    # A helper may still break on what it is given, or have its result masked by its caller.
    is_special = any(each.op not in UNKNOWNS or each.autocast for each in given) or ctx.autocast
    caller = ctx.frame.function
    may_mask = caller is None or _holds(caller, ctx.frame.module, _MASKING)
    is_short = outline.contents.size <= LONGEST_RELAY and function.module is ctx.shared.checked
    is_risky = _holds(outline, function.module, RISKY)
    return (is_short and not depth) or (
        is_risky and bool(is_special or may_mask or outline.is_private or not given)
    )


def _holds(function: FunctionOutline, module: Module, operations: frozenset[Op]) -> bool:
    return vocabulary(operations).occurs_in_function(function, module)


def _computes(function: Function, ctx: Context, depth: int) -> bool:
    """Whether its result is computed with tensors, or is little more than another call's."""
    parts, module = function.outline.of_results, function.module
    longest = LONGEST_RELAY if module is ctx.shared.checked else LONGEST_RELAY >> min(depth, 2)
    is_relay = sum(each.size for each in parts) <= longest
    return is_relay or any(vocabulary(NUMERICAL).occurs_in(each, module) for each in parts)
