"""Runs a jaxpr one equation at a time, and tracks its bad elements up to a mark."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..origins import Arrays, Origin, Taint, Taints, Tracker, Where, is_bad
from ..replaying import CannotReplay
from ..stacks import Stack, is_users
from . import marks, private

_PREPARATIONS = ("convert_element_type", "broadcast_in_dim", "stage", "copy", "copy_p")
_TURNS_WITHOUT_NEWS = 3
"""Once a loop has only passed one NaN on for so long, its further turns are not looked into."""


class Value(NamedTuple):
    value: Any
    taint: Taint = None


class BadMark(Exception):
    def __init__(self, role: str, key: int, origin: Origin | None) -> None:
        self.role, self.key, self.origin = role, key, origin


def array(value: Any) -> Any:
    value = np.float32(value) if isinstance(value, float) else value
    if not marks.is_floating(value):
        return None
    result = np.asarray(value)
    return result if result.dtype.kind in "fc" else result.astype(np.float32)


def dtype_name(value: Any) -> str:
    return str(getattr(value, "dtype", "float32"))


class Interpreter:
    def __init__(self) -> None:
        self.tracker = Tracker()
        self.evaluations: Counter[int] = Counter()
        """The gradients that were taken before the bad one."""
        self.sizes: list[tuple[int, int, float]] = []
        """The key, the evaluation and the size of each loss."""
        self.stops_at_marks = True
        self.taints = Taints()
        """Of the arrays that earlier operations have explained."""
        self.in_weights: list[Origin] = []
        self.in_results: list[Origin] = []
        """The origins in what an operation returned. The others are in derivatives."""
        self.visits: dict[Stack, list[Where]] = {}
        self._last_place: Stack = ()
        self._is_transposed = False
        self._compiled: dict[int, tuple[Any, Any]] = {}

    def entered(self, value: Any, stack: Stack, holder: Any = None) -> Value:
        if not is_bad(values := array(value)):
            return Value(value)
        if holder is not None and (known := self.taints.find(value, values)) is not None:
            return Value(value, known)
        return Value(value, self.tracker.enter(values, dtype_name(value), Where(stack, ""), holder))

    def blame(self, values: Sequence[Value]) -> Origin | None:
        return self.tracker.blame((array(each.value), each.taint) for each in values)

    def run(self, closed: Any, inputs: Sequence[Value], outer: Stack) -> list[Value]:
        jaxpr, constants = private.opened(closed)
        known: dict[Any, Value] = dict(zip(jaxpr.invars, inputs))
        waiting = dict(zip(jaxpr.constvars, constants))

        def read(atom: Any, stack: Stack) -> Value:
            if isinstance(atom, private.Literal):
                return self._literal(atom.val, stack)
            if atom not in known:
                known[atom] = self.constant(waiting[atom], stack)
            return known[atom]

        last_use = {
            atom: index
            for index, atoms in enumerate([*(it.invars for it in jaxpr.eqns), jaxpr.outvars])
            for atom in atoms
            if not isinstance(atom, private.Literal)
        }
        for index, equation in enumerate(jaxpr.eqns):
            if private.has_side_effects(equation):
                continue
            stack = private.stack_of(equation.source_info.traceback) + outer
            values = [read(each, stack) for each in equation.invars]
            results = self.apply(equation.primitive, values, equation.params, stack, equation)
            known.update(zip(equation.outvars, results))
            for atom in equation.invars:
                if not isinstance(atom, private.Literal) and last_use[atom] == index:
                    known.pop(atom, None)
        return [read(each, outer) for each in jaxpr.outvars]

    def constant(self, value: Any, stack: Stack) -> Value:
        """Look at an array that the function closes over."""
        return self.entered(value, stack, holder=value)

    def _literal(self, value: Any, stack: Stack) -> Value:
        if np.ndim(value):
            return self.constant(value, stack)
        found = self.entered(value, stack)
        if isinstance(found.taint, int) and self.tracker.origins[found.taint].kind == "entered":
            # A library writes NaN for an invalid case, such as a matrix that is not definite.
            origin = self.tracker.origins[found.taint]
            visits = self.visits.get(_calls(stack))
            origin.kind, origin.where = "born", Where(stack, visits[-1].name if visits else "nan")
        return found

    def apply(
        self, primitive: Any, values: list[Value], params: Any, stack: Stack, equation: Any = None
    ) -> list[Value]:
        if found := marks.mark_of(primitive, params):
            return self._marked(*found, values[0])
        was_transposed = self._is_transposed
        self._is_transposed |= private.is_transposed(equation)
        name = (
            params.get("name", primitive.name)
            if primitive.name in private.CALLS
            else primitive.name
        )
        where, is_first = self._where(name, [each.value for each in values], stack)
        results = self._evaluate(primitive, values, params, where, equation)
        self._is_transposed = was_transposed
        if is_first and results and results[0].taint is not None:
            self.in_results += filter(None, [self.blame(results[:1])])
        return results

    def _evaluate(
        self, primitive: Any, values: list[Value], params: Any, where: Where, equation: Any
    ) -> list[Value]:
        name, stack, plain = primitive.name, where.stack, [each.value for each in values]
        inner = private.inner_jaxprs(params)
        if name in private.CALLS and len(private.opened(inner[0])[0].invars) == len(values):
            return self.run(inner[0], values, stack)
        if name == "cond":
            branches = params["branches"]
            return self.run(
                branches[int(np.clip(plain[0], 0, len(branches) - 1))], values[1:], stack
            )
        if name == "scan":
            return self._scan(values, params, stack)
        if name == "while" and not params["cond_jaxpr"].out_avals[0].shape:  # Not under `vmap`.
            return self._while(values, params, stack)
        if any(map(marks.evaluations, inner)):
            raise CannotReplay(f"the gradient is taken inside `{name}`, which cannot be replayed")
        results = private.bind(primitive, plain, params, equation)
        outputs = [array(each) for each in results]
        if not any(map(is_bad, outputs)):
            return [Value(each) for each in results]

        def rerun(arrays: Arrays) -> Arrays:
            given = [
                old if new is None else jnp.asarray(new, jnp.result_type(old))
                for old, new in zip(plain, arrays)
            ]
            return [array(each) for each in private.bind(primitive, given, params, equation)]

        inputs, taints = [array(each) for each in plain], [each.taint for each in values]
        dtypes = [dtype_name(each) for each in results]
        taints = self.tracker.follow(where, inputs, taints, outputs, dtypes, rerun)
        return [Value(*pair) for pair in zip(results, taints)]

    def _where(self, name: str, values: list[Any], stack: Stack) -> tuple[Where, bool]:
        """Return the user's operation that an equation is part of, and whether it is the first.

        The equations of a derivative carry the place of the operation, and come after it.
        """
        place = _calls(stack)
        visits = self.visits.setdefault(place, [])
        if self._is_transposed:
            if len(visits) != 1:  # Which of the visits this derivative belongs to is not known.
                return Where(stack, name, of_derivative=True), False
            return visits[0]._replace(stack=stack, of_derivative=True), False
        is_first = place != self._last_place or not visits or visits[-1].name in _PREPARATIONS
        if is_first:
            if visits and visits[-1].name in _PREPARATIONS:
                visits.pop()
            visits[1:] = []
            visits.append(Where(stack, name, lambda: [array(each) for each in values]))
        self._last_place = place
        return visits[-1]._replace(stack=stack), is_first

    def _marked(self, role: str, key: int, value: Value) -> list[Value]:
        if role == marks.WEIGHT:
            self.in_weights += filter(None, [self.blame([value])])
        elif value.taint is not None and self.stops_at_marks:
            self.evaluations[key] -= role == marks.GRADIENT
            raise BadMark(role, key, self.blame([value]))
        elif role == marks.LOSS:
            self.sizes.append(
                (key, self.evaluations[key], float(np.abs(array(value.value)).mean()))
            )
            self.evaluations[key] += 1
        return [value]

    def _scan(self, values: list[Value], params: Any, stack: Stack) -> list[Value]:
        body, length = params["jaxpr"], params["length"]
        fixed, moving = params["num_consts"], params["num_consts"] + params["num_carry"]
        constants, carry, rows = values[:fixed], values[fixed:moving], values[moving:]
        rows = [Value(_on_host(each.value), each.taint) for each in rows]
        turns = _Turns(self, body, stack)
        results = {}
        for turn in reversed(range(length)) if params["reverse"] else range(length):
            outputs = turns.run([*constants, *carry, *(_row(each, turn) for each in rows)])
            carry, results[turn] = outputs[: len(carry)], outputs[len(carry) :]
        stacked = [
            _stacked([results[turn][index] for turn in range(length)], aval)
            for index, aval in enumerate(body.out_avals[len(carry) :])
        ]
        return [*carry, *stacked]

    def _while(self, values: list[Value], params: Any, stack: Stack) -> list[Value]:
        tested, fixed = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        goes_on, carry = self.compiled(params["cond_jaxpr"]), values[fixed:]
        turns = _Turns(self, params["body_jaxpr"], stack)
        while goes_on(*(each.value for each in (*values[:tested], *carry)))[0]:
            carry = turns.run([*values[tested:fixed], *carry])
        return carry

    def compiled(self, closed: Any) -> Any:
        if id(closed) not in self._compiled:
            self._compiled[id(closed)] = closed, jax.jit(private.as_function(closed))
        return self._compiled[id(closed)][1]


class _Turns:
    """Runs the body of a loop compiled, and interprets only the turns that go wrong."""

    def __init__(self, interpreter: Interpreter, body: Any, stack: Stack) -> None:
        self._interpreter = interpreter
        self._body = body
        self._stack = stack
        self._evaluations = marks.evaluations(body)
        self._losses = marks.plan(body).losses if len(self._evaluations) == 1 else []
        self._quiet = 0

    def run(self, inputs: list[Value]) -> list[Value]:
        interpreter = self._interpreter
        results = interpreter.compiled(self._body)(*(each.value for each in inputs))
        bad = [is_bad(array(each)) for each in results]
        origins = {
            each.taint if isinstance(each.taint, int) else -1
            for each in inputs
            if each.taint is not None
        }
        if not any(bad):
            for key in self._evaluations if self._losses else ():
                size = float(np.abs(array(results[self._losses[0]])).mean())
                interpreter.sizes.append((key, interpreter.evaluations[key], size))
            interpreter.evaluations += self._evaluations
            return [Value(each) for each in results]
        if self._quiet >= _TURNS_WITHOUT_NEWS and len(origins) == 1 and -1 not in origins:
            (origin,) = origins
            return [Value(each, origin if is_it else None) for each, is_it in zip(results, bad)]
        outer, interpreter.visits = interpreter.visits, {}
        outputs = interpreter.run(self._body, inputs, self._stack)
        interpreter.visits = outer
        is_old = all(
            it.taint is None or (isinstance(it.taint, int) and it.taint in origins)
            for it in outputs
        )
        is_mask = any(interpreter.tracker.origins[it].kind == "mask" for it in origins if it >= 0)
        self._quiet = self._quiet + 1 if is_old and not is_mask and not self._evaluations else 0
        return outputs


def _calls(stack: Stack) -> Stack:
    return tuple(each for each in stack if is_users(each[0].co_filename))


def _on_host(value: Any) -> Any:
    """Rows of a NumPy array are far cheaper to take. Random keys cannot be one."""
    is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.extended)
    return value if is_key else np.asarray(value)


def _row(rows: Value, index: int) -> Value:
    value = rows.value[index]
    if rows.taint is None or not is_bad(array(value)):
        return Value(value)
    return Value(value, rows.taint if isinstance(rows.taint, int) else rows.taint[index, ...])


def _stacked(rows: list[Value], aval: Any) -> Value:
    if not rows:
        return Value(jnp.zeros((0, *aval.shape), aval.dtype))
    values = [_on_host(each.value) for each in rows]
    whole = (
        jnp.asarray(np.stack(values)) if isinstance(values[0], np.ndarray) else jnp.stack(values)
    )
    if all(each.taint is None for each in rows):
        return Value(whole)
    taints = [np.broadcast_to(0 if it.taint is None else it.taint, aval.shape) for it in rows]
    return Value(whole, np.stack(taints))
