"""The calls of `tf.function`s since the last check, and the variables as they were before."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..stacks import Stack
from . import private

WRITING = re.compile("Assign|Resource(Apply|Sparse|Scatter|StridedSliceAssign)|Rng")
_UNREPEATABLE = re.compile(
    "Random(?!Dataset)|TruncatedNormal|Multinomial|Iterator|PyFunc|Queue|Table"
)
_ON_HOST = 1 << 12


class PythonCall(NamedTuple):
    function: Any
    args: Any
    kwargs: Any

    def run_eagerly(self) -> Any:
        def converted(value: Any) -> Any:
            return tf.constant(value) if isinstance(value, (np.ndarray, np.generic)) else value

        args = list(self.args)
        for index, spec in zip(range(len(args)), self.function.input_signature or ()):
            if isinstance(spec, tf.TensorSpec):
                args[index] = tf.convert_to_tensor(args[index], spec.dtype)
        args, kwargs = tf.nest.map_structure(converted, (args, self.kwargs))
        before = tf.config.functions_run_eagerly()
        tf.config.run_functions_eagerly(True)
        try:
            with private.spare_random_numbers():
                # A method that has been traced would run as AutoGraph wrote it, with other lines.
                return tf.autograph.experimental.do_not_convert(self.function)(*args, **kwargs)
        finally:
            tf.config.run_functions_eagerly(before)


class Program:
    """What one concrete function does. Its graph stays as it is, so its numbers do too."""

    def __init__(self, concrete: Any, traced: set[str]) -> None:
        nodes = private.nodes(concrete)
        kinds = {node.op for node in nodes if not node.op.startswith(("Stateless", "__"))}
        self.trains = any(map(private.is_gradient, nodes))
        self.writes = any(map(WRITING.match, kinds))
        self.is_repeatable = not any(map(_UNREPEATABLE.search, kinds))
        # An iterator that the function makes itself starts anew in a replay.
        self.reads_data = any("Iterator" in it for it in kinds) and "MakeIterator" not in kinds
        # TensorFlow's own order changes from run to run, and a report names the first bad one.
        self.variables = sorted(concrete.variables, key=lambda it: it.name) if self.trains else []
        self.calls = 0
        self.harmless: set[int] = set()
        """What has been NaN and did no harm: a variable by its index, an output by `~index`."""
        sources = [
            each.op.inputs[0].name if each.op.inputs else "" for each in concrete.graph.outputs
        ]
        self.results = {~index for index, name in enumerate(sources) if name in traced}
        """The outputs that are a loss or a gradient itself."""
        self._floating = [at for at, it in enumerate(self.variables) if it.dtype.is_floating]
        self._read: Any = None

    def read(self) -> tuple[list[Any], dict[int, float]]:
        """Return the values of the variables, which copies nothing yet, and their sizes."""
        if self._read is None:
            self._read = tf.function(self._reading, autograph=False).get_concrete_function()
        values, squares = self._read()
        pairs = zip(self._floating, squares.numpy().tolist())
        return values, {at: _size(it, values[at]) for at, it in pairs if at not in self.harmless}

    def _reading(self) -> tuple[list[Any], Any]:
        values = [each.read_value() for each in self.variables]
        squares = [tf.nn.l2_loss(tf.cast(values[at], tf.float32)) for at in self._floating]
        return values, tf.stack(squares) if squares else tf.zeros([0])

    def restore(self, values: Sequence[Any]) -> None:
        for variable, value in zip(self.variables, values):
            variable.assign(value, read_value=False)

    def output_sizes(self, outputs: Sequence[Any]) -> dict[int, float]:
        return {
            ~index: size_of(each)
            for index, each in enumerate(outputs)
            if ~index not in self.harmless and each.dtype.is_floating
        }


class Step(NamedTuple):
    program: Program
    again: Any
    """Makes the compiled call once more."""
    python: PythonCall | None
    outputs: list[Any]
    stack: Stack
    journal_count: int


def tensors_in(result: Any) -> list[Any]:
    if type(result) is private.EagerTensor:
        return [result]
    parts = tf.nest.flatten(result, expand_composites=True)
    return [each for each in parts if isinstance(each, private.EagerTensor)]


def size_of(tensor: Any) -> float:
    if (tensor.shape.num_elements() or 0) > _ON_HOST:
        return sizes_of([tensor])[0]
    values = tensor.numpy()
    return abs(float(values)) if np.ndim(values) == 0 else float(np.abs(values.astype(float)).sum())


def sizes_of(tensors: Sequence[Any]) -> list[float]:
    """Return the norm of each, with one wait for the device."""
    real = [tf.abs(each) if each.dtype.is_complex else each for each in tensors]
    single = [each if each.dtype == tf.float32 else tf.cast(each, tf.float32) for each in real]
    squares = tf.stack([tf.nn.l2_loss(each) for each in single]).numpy().tolist() if real else []
    return [_size(*pair) for pair in zip(squares, real)]


def _size(half_square: float, tensor: Any) -> float:
    """A square overflows long before the values do."""
    if math.isfinite(half_square):
        return math.sqrt(2 * half_square)
    return (
        float(tf.reduce_max(tf.abs(tensor)))
        if tf.reduce_all(tf.math.is_finite(tensor))
        else math.nan
    )


def bad(sizes: dict[int, float]) -> list[int]:
    return [index for index, size in sizes.items() if not math.isfinite(size)]
