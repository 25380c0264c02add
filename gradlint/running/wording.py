"""Puts the numbers of an observation into words."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from gradlint.probe.observation import Birth, Observation, Operand, Spread, Untrained
from gradlint.running.code import Code

_RISE = 1e3
_MOST_NAMES = 3
_MODULES = {"torch", "F", "jnp", "jax", "lax", "np", "tf", "ops", "keras", "K", "nn"}
_QUOTED_NUMBER = re.compile(r"`[-+*/ .\de]+`")
_DIVISIONS = {"div", "truediv", "itruediv", "divide", "realdiv", "true_divide"}
_LENGTHS = {"norm", "vector_norm", "std", "reduce_std", "reduce_euclidean_norm"}


def has_diverged(observation: Observation) -> bool:
    """Whether the values rose by orders of magnitude, and then overflowed."""
    birth = observation.birth
    is_singular = birth is not None and not birth.is_overflow and not birth.name
    # Huge values saturate a sigmoid or cancel, so that the last straw may be a `log(0)`.
    needed = _RISE**3 if is_singular else _RISE
    return observation.phase != "data" and max(_rises(observation).values(), default=0) > needed


def _rises(observation: Observation) -> dict[str, float]:
    return {
        name: max(pair[-1] for pair in pairs[-2:]) / max(pairs[0][-1], 1.0)
        for name, pairs in observation.growth.items()
        if pairs and all(len(pair) == 2 for pair in pairs)
    }


def growth(observation: Observation) -> str:
    rises = _rises(observation)
    name = "loss" if rises.get("loss", 0) > _RISE else max(rises, key=rises.__getitem__)
    pairs = observation.growth[name]
    shown = {int(pairs[at][0]): pairs[at][1] for at in (0, len(pairs) // 3, -1)}
    subject = "the loss" if name == "loss" else f"the norm of the {name}"
    return f"{subject} was " + _listed([f"{size:.3g} at step {at}" for at, size in shown.items()])


def values(observation: Observation, birth: Birth, code: Code) -> str:
    """Say what the operands were, as in "3 of 64 rows of `a - b` are exactly 0"."""
    spread, operands = birth.spread, birth.operands
    if observation.phase == "data" or birth.name or not birth.operation:
        return _bad_values(spread, birth.name or "an input")
    if not birth.mask and (numbers := [each for each in operands if each.is_number]):
        return f"a plain number in it is {_number(numbers[0].low).replace('nan', 'NaN')}"
    operands = [each for each in operands if not each.is_number]
    birth = replace(birth, operands=operands)
    names = _operand_names(birth, code)
    if empty := [name for name, each in zip(names, operands, strict=True) if 0 in each.shape]:
        return f"{empty[0]} is empty"
    if not operands or (birth.mask and not any(math.isinf(each.low) for each in operands)):
        return _bad_values(spread, "its derivative" if birth.of_derivative else "its result")
    order = sorted(range(len(operands)), key=lambda at: _suspicion(birth, at), reverse=True)
    (name, operand), *others = ((names[at], operands[at]) for at in order)
    called = _called(code)
    if "softmax" in called and operand.high == -math.inf and (rows := _whole_rows(operand)):
        return _share(rows, "row", name, "all -inf")
    if operand.by_rows and math.prod(operand.shape) == 1:
        is_lone = called.endswith(("std", "var")) and not birth.of_derivative
        state = "has one value" if is_lone else f"is {_range(operand)} throughout"
        text = f"{name} {state}"
    elif called.endswith("std") and birth.of_derivative:
        text = _share(operand, "row", name, "constant")
    else:
        noun = "row" if operand.by_rows or called in _LENGTHS else "value"
        text = _share(operand, noun, name, _range(operand))
    others = [(name, each) for name, each in others if not _QUOTED_NUMBER.fullmatch(name)]
    there = " there" if math.prod(operand.shape) > 1 else ""
    return text + "".join(f", and {name} is {_range(each)}{there}" for name, each in others)


def expression(birth: Birth, code: Code) -> str:
    """Quote the operation. In a call of a library it is named too: "`log` in `layer(x)`"."""
    operation, quoted = f"`{birth.operation}`", code.quote()
    if quoted and isinstance(code.syntax, ast.Call) and not _is_written(birth, code):
        return f"{operation} in {quoted}"
    return quoted or operation


def _suspicion(birth: Birth, index: int) -> tuple[bool, ...]:
    operand = birth.operands[index]
    is_divisor = birth.operation.lower() in _DIVISIONS and index == 1
    return (
        math.isinf(operand.low) or math.isinf(operand.high),
        is_divisor,
        operand.high == 0,
        operand.low == operand.high,
    )


def _whole_rows(operand: Operand) -> Operand | None:
    if operand.by_rows:
        return operand
    if not operand.shape or operand.count % operand.shape[-1]:
        return None
    count = operand.count // operand.shape[-1]
    return replace(operand, count=count, shape=operand.shape[:-1], first=operand.first[:-1])


def _bad_values(spread: Spread, subject: str) -> str:
    is_partial = spread.count < math.prod(spread.shape) and len(spread.shape) > 1
    return _share(spread, "value", subject, spread.value) + f" of {spread.shape}" * is_partial


def _share(part: Spread | Operand, noun: str, subject: str, state: str) -> str:
    size = math.prod(part.shape)
    if size == 1:
        return f"{subject} is {state}"
    if part.count == size:
        return f"all {size} {noun}s of {subject} are {state}"
    indices = [at for at, length in zip(part.first, part.shape, strict=False) if length > 1]
    index = str(indices[0]) if len(indices) == 1 else str(part.first)
    verb, first = ("is", "at") if part.count == 1 else ("are", "first at")
    return f"{part.count} of {size} {noun}s of {subject} {verb} {state}, {first} index {index}"


def _range(operand: Operand) -> str:
    low, high = operand.low, operand.high
    if low == high:
        return f"exactly {low + 0:.0f}" if low in (0, 1, -1) else _number(low)
    return f"between {_number(low)} and {_number(high)}"


def _number(value: float) -> str:
    """A value just past 1 must not read as 1."""
    return f"{value:.8g}" if abs(abs(value) - 1) < 1e-2 else f"{value:.3g}"


def _called(code: Code) -> str:
    match code.syntax:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""


def _operand_names(birth: Birth, code: Code) -> list[str]:
    """Quote the operands, if the expression is the operation itself and not a call around it."""
    count, written = len(birth.operands), _written_operands(birth, code)
    if len(written) > count and birth.operation == "reciprocal":  # `1 / x` in PyTorch
        written = written[-1:]
    if len(written) != count:  # PyTorch keeps numbers apart from tensors.
        written = [each for each in written if not _is_number(each)]
    plain = ["its operand"] if count == 1 else ["its first operand", "its second", "its third"]
    if len(written) < count or (len(written) > count and not isinstance(code.syntax, ast.Call)):
        return plain[:count] + ["another"] * (count - len(plain))
    return [code.quote(each) or name for each, name in zip(written[:count], plain, strict=False)]


def _written_operands(birth: Birth, code: Code) -> Sequence[ast.expr]:
    match code.syntax:
        case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
            return [left, right]
        case ast.Call(func=function, args=arguments) if _is_written(birth, code):
            is_method = isinstance(function, ast.Attribute) and not _is_module(function.value)
            return [function.value, *arguments] if is_method else arguments  # type: ignore[attr-defined]
    return []


def _is_written(birth: Birth, code: Code) -> bool:
    """Whether a call is the operation itself, and not a function around it."""
    called = _called(code).replace("_", "").replace("arc", "a").lower()
    operation = birth.operation.replace("_", "").lower()
    is_part = _called(code) in _LENGTHS or called.endswith("softmax")
    return bool(called) and (is_part or called.endswith(operation) or operation.endswith(called))


def _is_module(syntax: ast.expr) -> bool:
    while isinstance(syntax, ast.Attribute):
        syntax = syntax.value
    return isinstance(syntax, ast.Name) and syntax.id in _MODULES


def _is_number(syntax: ast.expr) -> bool:
    return not any(isinstance(each, ast.Name) for each in ast.walk(syntax))


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def parameters(untrained: Untrained) -> str:
    names = [f"`{name}`" for name in untrained.names if name]
    rest = len(untrained.names) - len(names[:_MOST_NAMES])
    if not names:
        return "A parameter"
    return _listed([*names[:_MOST_NAMES], *[f"{rest} more"] * bool(rest)])
