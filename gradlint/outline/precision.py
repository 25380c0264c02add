"""Finds the call by which a file switches mixed precision on for a whole training run."""

from __future__ import annotations

import ast
from typing import NamedTuple

from gradlint.frameworks import precision
from gradlint.outline.syntax import last_name

_WORDS = {*precision.POLICY_SETTERS, *(str(name) for name, _ in precision.TRAINER_ARGUMENTS)}


class MixedPrecision(NamedTuple):
    dtype: str
    device: str
    call: ast.Call


def mixed_precision_in(tree: ast.Module, text: str) -> MixedPrecision | None:
    """Return the one that the file states, unless it states several."""
    may_state = any(word in text for word in _WORDS) and "16" in text
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call)) if may_state else ()
    found = [each for call in calls if (each := _stated_by(call))]
    return found[0] if len({each.dtype for each in found}) == 1 else None


def _stated_by(call: ast.Call) -> MixedPrecision | None:
    name = last_name(call)
    if name in precision.POLICY_SETTERS:
        literals = (each.value for each in ast.walk(call) if isinstance(each, ast.Constant))
        dtype = next(filter(None, map(precision.POLICIES.get, literals)), None)
        return MixedPrecision(dtype, precision.LAYERS, call) if dtype else None
    for keyword in call.keywords if name.endswith(precision.TRAINERS) else ():
        value = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
        if dtype := precision.TRAINER_ARGUMENTS.get((keyword.arg, value)):
            is_whole = str(value).endswith("-true")
            return MixedPrecision(dtype, precision.WHOLE if is_whole else precision.CUDA, call)
    return None
