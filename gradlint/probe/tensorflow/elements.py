"""Tracks bad elements through the record of eager operations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..journal import Entry
from ..origins import Arrays, Origin, Taint, Taints, Tracker, Where, is_bad
from ..stacks import Stack
from . import private

COMPILED = "tf.function"
_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")


class Read(NamedTuple):
    """A variable held the value."""

    handle: Any


def array(tensor: Any) -> Any:
    tensor = tensor.values if isinstance(tensor, tf.IndexedSlices) else tensor
    if isinstance(tensor, private.EagerTensor) and (
        tensor.dtype.is_floating or tensor.dtype.is_complex
    ):
        values = np.asarray(tensor.numpy())
        return values if values.dtype.kind in "fc" else values.astype(np.float32)
    return None


class Elements:
    """An entry's operation is its type, its attributes, and what it is the derivative of."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.tracker = Tracker()
        self._taints = Taints()
        self._forward: dict[tuple[str, int | None], Entry] = {}
        for entry in entries:
            name, _, forward = entry.operation
            if forward is None:
                for tensor in (None, *entry.inputs, *entry.outputs):
                    self._forward[name, private.identity(tensor)] = entry
            outputs = [array(each) for each in entry.outputs]
            if any(map(is_bad, outputs)):
                for tensor, values, taint in zip(
                    entry.outputs, outputs, self._follow(entry, outputs)
                ):
                    self._taints.add(tensor, values, taint)

    def blame(self, tensors: Sequence[Any], stack: Stack) -> Origin | None:
        plain = [it.values if isinstance(it, tf.IndexedSlices) else it for it in tensors]
        return self.tracker.blame((array(it), self._taint(it, Where(stack, ""))) for it in plain)

    def _taint(self, tensor: Any, where: Where) -> Taint:
        values = array(tensor)
        if not is_bad(values):
            return None
        taint = self._taints.find(tensor, values)
        if taint is None:
            taint = self.tracker.enter(values, tensor.dtype.name, where, tensor)
            self._taints.add(tensor, values, taint)
        return taint

    def _follow(self, entry: Entry, outputs: Arrays) -> list[Taint]:
        name, attributes, _ = entry.operation
        where = self._where(entry)
        dtypes = [each.dtype.name for each in entry.outputs]
        if name in _READS or name.startswith(("IteratorGetNext", "OptionalGetValue")):
            holders = [Read(entry.inputs[0]) if name in _READS else it for it in entry.outputs]
            return [
                None if values is None else self.tracker.enter(values, dtype, where, holder)
                for values, dtype, holder in zip(outputs, dtypes, holders)
            ]
        if name in ("_EagerConst", "Identity") and is_bad(array(entry.inputs[0])):
            return [self._taint(entry.inputs[0], where)]

        def rerun(arrays: Arrays) -> Arrays:
            if any(getattr(each, "dtype", None) == tf.resource for each in entry.inputs):
                raise ValueError("it may change a variable")
            given = [
                old if new is None else tf.constant(new.astype(old.dtype.as_numpy_dtype))
                for old, new in zip(entry.inputs, arrays)
            ]
            return [array(each) for each in private.run(name, attributes, given, len(outputs))]

        inputs = [array(each) for each in entry.inputs]
        taints = [self._taint(each, where) for each in entry.inputs]
        return self.tracker.follow(where, inputs, taints, outputs, dtypes, rerun)

    def _where(self, entry: Entry) -> Where:
        name, _, forward = entry.operation
        if forward is not None:
            kind, inputs, outputs = forward
            keys = [
                private.identity(it) for it in (*(outputs or ()), *(inputs or ())) if it is not None
            ]
            found = (self._forward.get((kind, key)) for key in (*keys, None))
            origin = next(filter(None, found), entry)
            return Where(origin.stack, kind, lambda: [array(it) for it in origin.inputs], True)
        return Where(entry.stack, COMPILED if private.is_function_call(name) else name)
