"""All that the probe uses of JAX beyond its documented API. Releases differ in most of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import jax
from jax._src import api, core, pjit, source_info_util
from jax._src.lax.control_flow import loops

from ..stacks import Stack

Literal = core.Literal
ClosedJaxpr = core.ClosedJaxpr
as_function = core.jaxpr_as_fun
is_top_level = core.trace_state_clean
LOOPS = (loops.scan_p, loops.while_p)
CALLS = (
    *("jit", "pjit", "closed_call", "core_call", "remat", "remat2", "checkpoint"),
    *("custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr"),
)
"""The primitives that only run their inner jaxpr."""
_TRACING = ("trace_to_jaxpr", "trace_to_subjaxpr")


def inner_jaxprs(params: dict[str, Any]) -> list[Any]:
    found = []
    for value in params.values():
        for each in value if isinstance(value, (tuple, list)) else (value,):
            if isinstance(each, (core.ClosedJaxpr, core.Jaxpr)):
                found.append(each)
    return found


def opened(jaxpr: Any) -> tuple[Any, list[Any]]:
    return (jaxpr.jaxpr, list(jaxpr.consts)) if isinstance(jaxpr, ClosedJaxpr) else (jaxpr, [])


def trace(jitted: Any, args: Any, kwargs: Any) -> tuple[Any, list[bool]]:
    """Return the cached jaxpr of a call, and which of its inputs the call donates."""
    traced = jitted.trace(*args, **kwargs)
    return traced.jaxpr, [each.donated for each in jax.tree_util.tree_leaves(traced.args_info)]


def static_arguments(
    jitted: Any, options: dict[str, Any]
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Return the positions and the names of the static arguments."""
    if not any(options.get(name) is not None for name in ("static_argnums", "static_argnames")):
        return (), ()
    from jax._src import api_util

    signature = api_util.fun_signature(jitted.__wrapped__)
    given = options.get("static_argnums"), options.get("static_argnames")
    if signature is None:
        return api_util._ensure_index_tuple(given[0] or ()), api_util._ensure_str_tuple(
            given[1] or ()
        )
    positions, names = api_util.infer_argnums_and_argnames(signature, *given)
    return tuple(positions), tuple(names)


def options_of(value: Any) -> dict[str, Any]:
    """Return the options of a jitted function, and none for anything else."""
    info = getattr(value, "_jit_info", None) if type(value).__name__ == "PjitFunction" else None
    names = ("static_argnums", "static_argnames", "donate_argnums", "donate_argnames")
    return {name: getattr(info, name) for name in names} if info else {}


def input_names(jaxpr: Any) -> list[str]:
    names = getattr(jaxpr.jaxpr.debug_info, "arg_names", None) or ()
    return [each or "" for each in names] if len(names) == len(jaxpr.jaxpr.invars) else []


def bind(primitive: Any, values: Any, params: dict[str, Any], equation: Any = None) -> list[Any]:
    bound = primitive.get_bind_params(params)
    functions, bound = bound if isinstance(bound, tuple) else ((), bound)
    if "donated_invars" in bound:
        bound = {**bound, "donated_invars": (False,) * len(values)}
    with getattr(getattr(equation, "ctx", None), "manager", nullcontext()):
        result = primitive.bind(*functions, *values, **bound)
    return list(result) if primitive.multiple_results else [result]


def stack_of(traceback: Any) -> Stack:
    """Return the frames of an equation inside the traced function. A jaxpr has many callers."""
    frames = []
    for code, offset in zip(*traceback.raw_frames()) if traceback else ():
        if code.co_name.startswith(_TRACING) and "_nounits" not in code.co_name:
            break
        frames.append((code, offset))
    return tuple(frames)


def forward_stack() -> Stack:
    """Return the frames of the operation whose derivative is being computed now, if any is."""
    traceback = source_info_util._source_info_context.context.traceback
    return tuple(zip(*traceback.raw_frames())) if traceback else ()


def is_transposed(equation: Any) -> bool:
    """Whether an equation, or else the eager operation that is running, is in a backward pass."""
    names = equation.source_info.name_stack if equation else source_info_util.current_name_stack()
    return "transpose(" in str(names)


def has_side_effects(equation: Any) -> bool:
    return equation.primitive.name in ("debug_callback", "debug_print")


def after_each_call(hook: Callable[..., None]) -> None:
    """Have `hook(function, args, kwargs, outputs)` see each compiled call but the first of a shape.

    While `jax_debug_nans` is on, it has this hook for itself.
    """
    if not hasattr(api, "_post_hook_state"):
        state = api.jax_jit.global_state()
        state.post_hook = state.post_hook or hook
        return
    # Some functions of JAX switch `jax_debug_nans` off for a moment, and that clears the hook.
    real = api._post_hook_state
    api._post_hook_state = SimpleNamespace(
        set_global=lambda other: real.set_global(other or hook),
        set_local=lambda other: real.set_local(other or hook),
    )
    real.set_global(real.value or hook)
    if real.value is None:
        real.set_local(hook)


def after_first_calls(hook: Callable[[Any, Any, Any], None]) -> None:
    """Have `hook(jaxpr, inputs, outputs)` see the rest."""
    name = "_run_python_pjit" if hasattr(pjit, "_run_python_pjit") else "_python_pjit_helper"
    original = getattr(pjit, name)

    def running(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        hook(result[4], result[3], result[1])
        return result

    setattr(pjit, name, running)


@contextmanager
def evaluating_by(evaluate: Callable[[Any, Any, dict[str, Any]], list[Any]]) -> Iterator[None]:
    """Hand each eager primitive to `evaluate`, in which JAX works as it always does."""
    original = core.EvalTrace.process_primitive

    def process(trace: Any, primitive: Any, values: Any, params: dict[str, Any]) -> Any:
        core.EvalTrace.process_primitive = original
        try:
            results = evaluate(primitive, values, params)
        finally:
            core.EvalTrace.process_primitive = process
        return results if primitive.multiple_results else results[0]

    core.EvalTrace.process_primitive = process
    try:
        yield
    finally:
        core.EvalTrace.process_primitive = original
