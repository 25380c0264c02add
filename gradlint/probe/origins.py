"""Follows values that are not finite through the operations of a replay, element by element.

Most such values are harmless, as a `log(0)` is that a `where` then drops. So each element carries
the number of its origin, and only the origin of a bad loss or gradient is reported.

Nothing here knows what an operation does. To learn which operand an element comes from, the
operation is run again with the bad elements of all other origins replaced by an ordinary number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Optional, Union

import numpy as np

from . import facts
from .observation import Birth, Frame, Operand, Spread
from .stacks import Stack, site, user_frames

Array = Any
Arrays = Sequence[Optional[Array]]
"""NumPy copies of tensors, with None for those that are not of a floating type."""
Taint = Union[int, Array, None]
"""The origin of all bad elements of a tensor, or one for each element. None if there are none."""
Kind = Literal["born", "mask", "entered"]

_ORDINARY = 0.5
_MOST_SOURCES = 8
_MOST_USES = 12


class Where(NamedTuple):
    """An operation, as the user wrote it."""

    stack: Stack
    name: str
    operands: Callable[[], Arrays] | None = None
    """Those of the user's call, where the operation is only a part of it or of its derivative."""
    of_derivative: bool = False


@dataclass
class Origin:
    kind: Kind
    """A mask is an infinity that was written on purpose."""
    where: Where
    spread: Spread
    operands: list[Operand] = field(default_factory=list)
    is_overflow: bool = False
    mask: Origin | None = None
    holder: Any = None
    """What the framework knows of the tensor in which it entered."""
    uses: dict[object, Stack] = field(default_factory=dict)

    def birth(self, name: str = "") -> Birth:
        uses: list[Frame] = [
            each for stack in self.uses.values() for each in user_frames(stack)[:1]
        ]
        return Birth(
            user_frames(self.where.stack),
            self.where.name,
            self.spread,
            self.operands,
            self.where.of_derivative,
            self.is_overflow,
            user_frames(self.mask.where.stack) if self.mask else [],
            name,
            uses,
        )


class Tracker:
    def __init__(self) -> None:
        self.origins: list[Origin] = []

    def enter(
        self, array: Array, dtype: str, where: Where, holder: Any = None, *, is_filled: bool = False
    ) -> Taint:
        """Return the taint of a tensor that no known operation made, or a filler such as `full`."""
        bad = ~np.isfinite(array)
        if not bad.any():
            return None
        is_mask = facts.looks_like_mask(array) or (is_filled and np.isinf(array).all())
        kind: Kind = "mask" if is_mask else "entered"
        return self._add(Origin(kind, where, facts.spread(array, bad, dtype), holder=holder))

    def follow(
        self,
        where: Where,
        inputs: Arrays,
        taints: Sequence[Taint],
        outputs: Arrays,
        dtypes: Sequence[str],
        rerun: Callable[[Arrays], Arrays],
        *,
        writes_infinity: bool = False,
    ) -> list[Taint]:
        """Return the taints of an operation's outputs. `rerun` does it on other floating inputs."""
        step = _Step(where, inputs, taints, rerun, writes_infinity)
        for number in step.sources:
            uses = self.origins[number].uses
            if len(uses) < _MOST_USES:
                uses.setdefault(site(where.stack), where.stack)
        return [
            None if output is None else self._taint(step, index, output, dtypes[index])
            for index, output in enumerate(outputs)
        ]

    def blame(self, values: Iterable[tuple[Array, Taint]]) -> Origin | None:
        """Return the first origin that the bad elements of some tensors have."""
        numbers = {each for array, taint in values for each in _numbers(array, taint)}
        return self.origins[min(numbers, key=self._precedence)] if numbers else None

    def _precedence(self, number: int) -> tuple[bool, int]:
        return self.origins[number].kind == "mask", number

    def _add(self, origin: Origin) -> int:
        self.origins.append(origin)
        return len(self.origins) - 1

    def _taint(self, step: _Step, index: int, output: Array, dtype: str) -> Taint:
        bad = ~np.isfinite(output)
        if not bad.any():
            return None
        if not step.sources:
            return self._born(step, index, output, bad, dtype)
        sources = sorted(step.sources, key=self._precedence)[:_MOST_SOURCES]
        is_nan = np.isnan(output)
        # What no single origin explains, as in `inf - inf`, goes to the first.
        taint = np.full(output.shape, sources[0], np.int32)
        if len(sources) > 1:
            alone = {each: step.keeping(each, index, output) for each in reversed(sources)}
            for number, result in alone.items():
                taint[~np.isfinite(result)] = number
            for number, result in alone.items():
                taint[np.isnan(result)] = number
        if (new := bad & step.made_anyway(index, output)).any():
            taint[new] = self._born(step, index, output, new, dtype)
        for number in sources:
            mask = self.origins[number]
            if mask.kind == "mask" and (turned := is_nan & (taint == number)).any():
                taint[turned] = self._born(step, index, output, turned, dtype, mask)
        numbers = _numbers(output, taint)
        return numbers[0] if len(numbers) == 1 else taint

    def _born(
        self,
        step: _Step,
        index: int,
        output: Array,
        bad: Array,
        dtype: str,
        mask: Origin | None = None,
    ) -> int:
        where = step.where
        is_mask = step.writes_infinity and not np.isnan(output[bad]).any()
        origin = Origin(
            "mask" if is_mask else "born",
            where._replace(operands=None),
            facts.spread(output, bad, dtype),
            mask=mask,
        )
        origin.is_overflow = not (is_mask or mask) and step.overflows(index, output, bad)
        if where.operands:
            origin.operands = facts.operands(where.operands(), bad)
        elif not where.of_derivative:
            origin.operands = facts.operands(step.inputs, bad)
        return self._add(origin)


class _Step:
    """One operation with a bad output, and what it would have made of other inputs."""

    def __init__(
        self,
        where: Where,
        inputs: Arrays,
        taints: Sequence[Taint],
        rerun: Callable[[Arrays], Arrays],
        writes_infinity: bool,
    ) -> None:
        self.where = where
        self.inputs = inputs
        self.writes_infinity = writes_infinity
        self._pairs = list(zip(inputs, taints))
        self._rerun = rerun
        self.sources = {number for pair in self._pairs for number in _numbers(*pair)}

    def keeping(self, number: int, index: int, output: Array) -> Array:
        """Return the output if only one origin were bad."""
        result = self._with(
            [
                array if taint is None else _replaced(array, taint != number)
                for array, taint in self._pairs
            ],
            index,
            output,
        )
        return np.zeros(output.shape) if result is None else result

    def made_anyway(self, index: int, output: Array) -> Array:
        """Return which elements would be just as bad if every input were finite."""
        open_places = np.ones(output.shape, bool)
        for array, taint in self._pairs:
            if taint is None or array is None or self.writes_infinity:
                continue
            if array.shape == output.shape or array.size == 1:
                open_places &= np.isfinite(array).reshape(array.shape if array.size > 1 else ())
        if not (open_places & ~np.isfinite(output)).any():
            return False
        result = self._with([_replaced(array, True) for array in self.inputs], index, output)
        if result is None:
            return False
        return open_places & ~np.isfinite(result) & (np.isnan(result) == np.isnan(output))

    def overflows(self, index: int, output: Array, bad: Array) -> bool:
        """Whether smaller operands would have done. A zero stays one, and a sign stays too."""
        small = [
            array if array is None or np.iscomplexobj(array) else np.clip(array, -2, 2)
            for array in self.inputs
        ]
        result = self._with([_replaced(array, True) for array in small], index, output)
        return result is not None and bool(np.isfinite(result[bad]).all())

    def _with(self, inputs: Arrays, index: int, output: Array) -> Array | None:
        try:
            result = self._rerun(inputs)[index]
        except Exception:  # It may check its operands, or have a state.
            return None
        return result if result is not None and result.shape == output.shape else None


def _replaced(array: Array | None, among: Array) -> Array | None:
    if array is None:
        return None
    return np.where(~np.isfinite(array) & among, _ORDINARY, array).astype(array.dtype)


def _numbers(array: Array | None, taint: Taint) -> list[int]:
    if taint is None or array is None:
        return []
    bad = ~np.isfinite(array)
    if isinstance(taint, int):
        return [taint] if bad.any() else []
    return [int(each) for each in np.unique(taint[bad])]


class Taints:
    """The taints of tensors that never change. A copy, even by way of NumPy, finds its original."""

    def __init__(self) -> None:
        self._by_identity: dict[int, tuple[Any, Taint]] = {}
        self._by_content: dict[tuple[int, int], Taint] = {}

    def add(self, tensor: Any, array: Array, taint: Taint) -> None:
        if taint is not None:
            self._by_identity[id(tensor)] = tensor, taint
            self._by_content[_content(array)] = taint

    def find(self, tensor: Any, array: Array) -> Taint:
        if id(tensor) in self._by_identity:
            return self._by_identity[id(tensor)][1]
        taint = self._by_content.get(_content(array))
        return taint.reshape(array.shape) if isinstance(taint, np.ndarray) else taint


def _content(array: Array) -> tuple[int, int]:
    return array.size, hash(array.tobytes())


def is_bad(array: Array | None) -> bool:
    return array is not None and not np.isfinite(array).all()
