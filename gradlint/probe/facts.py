"""The few numbers that an observation keeps of a tensor."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .observation import Operand, Spread

_MOST_OPERANDS = 3


def spread(array: Any, bad: Any, dtype: str) -> Spread:
    values = array[bad]
    worst = "NaN" if np.isnan(values).any() else "inf" if (values.real > 0).any() else "-inf"
    return Spread(worst, int(bad.sum()), list(bad.shape), _first(bad), dtype)


def operands(arrays: Iterable[Any], bad: Any) -> list[Operand]:
    """Describe each floating operand where the result is `bad`. If one does not fit, none."""
    found = [_operand(array, bad) for array in arrays if array is not None][:_MOST_OPERANDS]
    return [each for each in found if each] if all(found) else []


def looks_like_mask(array: Any) -> bool:
    """Whether it is an infinite constant, or a mix of 0 and minus infinity.

    Minus infinity throughout is more likely data, such as the log of a silent clip.
    """
    if array.ndim == 0:
        return bool(np.isinf(array))
    return bool((array == 0).any() and ((array == 0) | (array == -np.inf)).all())


def _operand(array: Any, bad: Any) -> Operand | None:
    if type(array) is float:
        return Operand(array, array, [], 1, [], by_rows=False, is_number=True)
    array = np.abs(array) if np.iscomplexobj(array) else array
    if array.size == 0:
        return Operand(0.0, 0.0, list(array.shape), 0, [], by_rows=False)
    by_rows = not _broadcasts(array.shape, bad.shape)
    if not by_rows:
        bad = bad.any(axis=tuple(range(bad.ndim - array.ndim)))
        bad = bad.any(axis=tuple(at for at, it in enumerate(array.shape) if it == 1), keepdims=True)
    values = _rows(array, bad) if by_rows else array[bad]
    if values is None:
        return None
    low, high = float(values.min()), float(values.max())
    return Operand(low, high, list(bad.shape), int(bad.sum()), _first(bad), by_rows)


def _first(bad: Any) -> list[int]:
    return [int(each) for each in np.unravel_index(np.argmax(bad), bad.shape)]


def _broadcasts(shape: tuple[int, ...], onto: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(onto))
    return len(shape) <= len(onto) and all(size in (1, whole) for size, whole in pairs)


def _rows(array: Any, bad: Any) -> Any:
    """Return the elements behind the bad results of a reduction, such as a norm along an axis."""
    if bad.size == 1:
        return array
    for axis in reversed(range(array.ndim)):
        kept = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        if bad.shape in (kept, kept[:axis] + kept[axis + 1 :]):
            return array[np.broadcast_to(bad.reshape(kept), array.shape)]
    return None
