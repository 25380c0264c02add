"""The elements of `eye`, `arange`, `linspace` and their like, as far as one sample holds them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from gradlint.frameworks.python import DTYPES
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Node
from gradlint.ops import Op, floats
from gradlint.prove.numbers import default_number
from gradlint.prove.terms import Fill

STAND_IN = 5
"""For a size or a limit that the code leaves open. It is odd, so that a grid has a middle."""


class Grid(NamedTuple):
    size: int
    element: Callable[[int], float]
    middle: int | None = None
    """Where it passes through 0, if that is not at an end."""

    @property
    def shortest_sample(self) -> int:
        return 2 if self.middle is None else 3

    def sample(self, length: int) -> Fill:
        """Return the first elements and the last one. The middle takes the place before that."""
        places = [*(min(at, self.size - 1) for at in range(length - 1)), self.size - 1]
        if self.middle is not None and self.middle not in places and length > 2:
            places[-2] = self.middle
        return tuple(float(self.element(at)) for at in places)


def _given(node: Node) -> dict[int | str, Node]:
    return {key: it for key, it in (node.made_from or {}).items() if not default_of(it).is_none}


class _Arguments:
    def __init__(self, node: Node, dtype: str) -> None:
        self._given = _given(node)
        self._dtype = dtype

    def has(self, *keys: int | str) -> bool:
        return any(key in self._given for key in keys)

    def number(self, *keys: int | str, otherwise: float = STAND_IN) -> float:
        for key in filter(self.has, keys):
            value = default_number(self._given[key], self._dtype, STAND_IN)
            return value if value is not None and math.isfinite(value) else STAND_IN
        return otherwise

    def count(self, *keys: int | str, otherwise: int = STAND_IN) -> int:
        return max(int(self.number(*keys, otherwise=otherwise)), 1)


def _even(start: float, step: float, count: int) -> Grid:
    crossing = -start / step if step else 0.0
    middle = round(crossing) if 0.5 < crossing < count - 1.5 else None
    return Grid(count, lambda at: start + step * at, middle)


def _arange(given: _Arguments) -> Grid | None:
    start, stop = given.number(0, "start", otherwise=0), given.number(1, "end", "stop", "limit")
    if not given.has(1, "end", "stop", "limit"):
        start, stop = 0, start
    step = given.number(2, "step", "delta", otherwise=1)
    steps = (stop - start) / step if step else math.inf
    # Stand-ins for both limits would leave it empty.
    count = math.ceil(steps) if 0 < steps < math.inf else STAND_IN
    return _even(start, step, count) if step else None


def _linspace(given: _Arguments) -> Grid:
    start, stop = given.number(0, "start"), given.number(1, "end", "stop")
    if start == stop:  # both are stand-ins
        stop += 1
    count = given.count(2, "steps", "num", otherwise=50)
    gaps = max(count - bool(given.number(3, "endpoint", otherwise=1)), 1)
    grid = _even(start, (stop - start) / gaps, count)
    return grid._replace(element=lambda at: (start * (gaps - at) + stop * at) / gaps)


def _logspace(given: _Arguments) -> Grid:
    exponents, base = _linspace(given), given.number("base", otherwise=10)
    return exponents._replace(element=lambda at: floats.power(base, exponents.element(at)))


def _first_row(given: _Arguments) -> Grid | None:
    """Of `eye` and `tri` alike."""
    if given.number(2, "k", otherwise=0):
        return None
    return Grid(given.count(1, "m", "M", "num_columns", 0, "n", "N"), lambda at: at == 0)


def _hann_window(given: _Arguments) -> Grid:
    count = given.count(0, "window_length")
    period = max(count - (not given.number(1, "periodic", otherwise=1)), 1)
    middle = count // 2 if count > 2 else None
    return Grid(count, lambda at: 0.5 - 0.5 * math.cos(2 * math.pi * at / period), middle)


def _frequencies(given: _Arguments) -> Grid:
    """Those that are not negative."""
    count = given.count(0, "n")
    return Grid(max((count + 1) // 2, 2), lambda at: at / count)


_GRIDS: dict[str, Callable[[_Arguments], Grid | None]] = {
    **dict.fromkeys(("arange", "range"), _arange),
    **dict.fromkeys(("eye", "identity", "tri"), _first_row),
    **dict.fromkeys(("fftfreq", "rfftfreq"), _frequencies),
    "enumerate": lambda given: _even(given.number(1, "start", otherwise=0), 1, STAND_IN),
    "hann_window": _hann_window,
    "linspace": _linspace,
    "logspace": _logspace,
}


def function_name(node: Node) -> str:
    return (node.label or "").rpartition(".")[2]


def grid_of(node: Node, dtype: str) -> Grid | None:
    """Return the elements of a tensor of constants, or None if they are not known."""
    if node.op is not Op.FIXED or node.has_unknown_arguments:
        return None
    make = _GRIDS.get(function_name(node))
    return make(_Arguments(node, dtype)) if make else None


def is_square(node: Node) -> bool:
    return _GRIDS.get(function_name(node)) is _first_row


def triangle_rows(pad: Node, dtype: str, length: int) -> tuple[Fill, ...]:
    """Return what `triu` or `tril` keeps of the first row and of the last; else nothing."""
    keeps = {"triu": operator.ge, "tril": operator.le}.get(function_name(pad))
    if keeps is None:
        return ()
    offset = _Arguments(pad, dtype).number(1, "k", "diagonal", otherwise=0)
    columns = range(length)
    return tuple(tuple(float(keeps(at - row, offset)) for at in columns) for row in (0, length - 1))


def grid_dtype(node: Node) -> str | None:
    stated = _given(node).get("dtype")
    return DTYPES.get(str(default_of(stated).value)) if stated else None


def has_stand_in(node: Node, dtype: str) -> bool:
    """Whether a grid has an argument, other than a keyword such as `device`, that is not known."""
    numbers = (it for key, it in _given(node).items() if key not in ("dtype", "device"))
    return any(default_number(it, dtype) is None for it in numbers)
