"""Marks on the loss and the gradients in a traced program. They compile to nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.ad_checkpoint import checkpoint_name

from ..stacks import Stack, site
from . import private

LOSS, GRADIENT, WEIGHT = "gradlint loss", "gradlint gradient", "gradlint weight"
_keys: dict[object, int] = {}
taken: dict[int, Stack] = {}
"""Where each gradient is taken. Each place counts its own steps, as an actor and a critic do."""


def key_of(function: Any, stack: Stack) -> int:
    key = _keys.setdefault((getattr(function, "__code__", None), site(stack)), len(_keys))
    taken.setdefault(key, stack)
    return key


def is_floating(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return (
        dtype is not None
        and dtype != jax.dtypes.float0
        and jax.dtypes.issubdtype(dtype, jax.numpy.inexact)
    )


def mark(values: Any, role: str, key: int) -> Any:
    def marked(leaf: Any) -> Any:
        return checkpoint_name(leaf, f"{role}:{key}") if is_floating(leaf) else leaf

    return jax.tree_util.tree_map(marked, values)


def mark_of(primitive: Any, params: dict[str, Any]) -> tuple[str, int] | None:
    if primitive.name == "name":
        role, _, key = str(params["name"]).rpartition(":")
        if role in (LOSS, GRADIENT, WEIGHT):
            return role, int(key)
    return None


def evaluations(jaxpr: Any) -> Counter[int]:
    """Count the gradients that one call takes. A `while` counts as one turn."""
    counts: Counter[int] = Counter()
    for equation in private.opened(jaxpr)[0].eqns:
        counts += of_equation(equation.primitive, equation.params)
    return counts


def of_equation(primitive: Any, params: dict[str, Any]) -> Counter[int]:
    found = mark_of(primitive, params)
    counts = Counter([found[1]] if found and found[0] == LOSS else [])
    for inner in private.inner_jaxprs(params):
        counts |= evaluations(inner)
    turns = params["length"] if primitive.name == "scan" else 1
    return Counter({key: count * turns for key, count in counts.items()})


class Plan(NamedTuple):
    """Which outputs of a step are checked, by their index. A metric may be NaN."""

    losses: list[int]
    state: list[int]
    """The gradients, and what is made of them and has their shapes."""
    gradients: list[int]
    """Those of them that come out as they are."""
    evaluations: Counter[int]


def plan(closed: Any) -> Plan:
    counts = evaluations(closed)
    if not counts:
        return Plan([], [], [], counts)
    jaxpr = private.opened(closed)[0]
    shapes: set[tuple[int, ...]] = set()
    roles = _roles(jaxpr, [frozenset()] * len(jaxpr.invars), shapes)
    avals = [each.aval for each in jaxpr.outvars]
    floating = [index for index, aval in enumerate(avals) if is_floating(aval)]
    moved = [index for index in floating if GRADIENT in roles[index]]
    # Beside weights with a shape, a scalar is more likely the norm of the gradient.
    shapes = shapes - {()} or shapes
    state = [index for index in moved if avals[index].shape in shapes] or moved
    losses = [index for index in floating if "as is" in roles[index] and LOSS in roles[index]]
    raw = [index for index in state if "as is" in roles[index]]
    return Plan(losses, [it for it in state if it not in losses], raw, counts)


# These keep a loss what it is, as the mean over the devices or the turns of a loop does.
_KEEPING = (
    *("name", "convert_element_type", "reduce_sum", "psum", "psum_invariant", "div", "mul", "add"),
    *("reshape", "squeeze", "slice", "dynamic_slice", "copy", "copy_p", "broadcast_in_dim"),
)
Roles = frozenset[str]


def _roles(jaxpr: Any, given: Sequence[Roles], shapes: set[tuple[int, ...]]) -> list[Roles]:
    """Return for each output which marks it depends on, and whether it is such a value "as is"."""
    known: dict[Any, Roles] = dict(zip(jaxpr.invars, given))
    # `has_aux` may return the loss once more, from before its mark.
    losses = {
        equation.invars[0]
        for equation in jaxpr.eqns
        if (mark_of(equation.primitive, equation.params) or "-")[0] == LOSS
        and not isinstance(equation.invars[0], private.Literal)
    }

    def read(atom: Any) -> Roles:
        if isinstance(atom, private.Literal):
            return frozenset()
        return frozenset({LOSS, "as is"}) if atom in losses else known.get(atom, frozenset())

    for equation in jaxpr.eqns:
        inputs = [read(each) for each in equation.invars]
        known.update(zip(equation.outvars, _results(equation, inputs, shapes)))
    return [read(each) for each in jaxpr.outvars]


def _results(equation: Any, inputs: list[Roles], shapes: set[tuple[int, ...]]) -> list[Roles]:
    name, params = equation.primitive.name, equation.params
    if found := mark_of(equation.primitive, params):
        if found[0] == GRADIENT:
            shapes.add(equation.invars[0].aval.shape)
        return [frozenset({found[0], "as is"})]
    inner = [private.opened(each)[0] for each in private.inner_jaxprs(params)]
    given = inputs[1:] if name == "cond" else inputs
    if name == "while":
        inner, given = [params["body_jaxpr"].jaxpr], inputs[params["cond_nconsts"] :]
    if inner and all(
        len(each.invars) == len(given) and len(each.outvars) == len(equation.outvars)
        for each in inner
    ):
        results = [_roles(each, given, shapes) for each in inner]
        return [frozenset().union(*each) for each in zip(*results)]
    every: Roles = frozenset().union(*inputs)
    is_kept = name in _KEEPING and GRADIENT not in every
    return [every if is_kept else every - {"as is"}] * len(equation.outvars)
