"""All that the probe uses of TensorFlow beyond its documented API."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop, context, execute, record
from tensorflow.python.eager.polymorphic_function import concrete_function, polymorphic_function
from tensorflow.python.framework import op_callbacks, ops

EagerTensor = ops.EagerTensor
Function = polymorphic_function.Function
is_recording = record.could_possibly_record
add_callback = op_callbacks.add_op_callback
remove_callback = op_callbacks.remove_op_callback


def patch(owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)
    wrapper = wraps(original)(wrap(original))
    wrapper.autograph_info__ = None  # type: ignore[attr-defined]  # AutoGraph leaves it as it is.
    setattr(owner, name, wrapper)


def patch_concrete_call(wrap: Callable[[Any], Any]) -> None:
    """It takes the function, its tensors, and those that it has captured."""
    patch(concrete_function.ConcreteFunction, "_call_flat", wrap)


def patch_gradient_function(wrap: Callable[[Any], Any]) -> None:
    """It takes an operation's type, attributes, number of inputs, inputs, outputs, and more."""
    pywrap_tfe.TFE_Py_RegisterGradientFunction(wrap(backprop._gradient_function))


@contextmanager
def spare_random_numbers() -> Iterator[None]:
    """Leave the script's own as they are. Each pair of seeds has a generator of its own."""
    state, spare = context.context(), random.Random()
    before = state._seed, getattr(state, "_rng", None)
    state._seed, state._rng = spare.getrandbits(30), spare
    try:
        yield
    finally:
        state._seed, state._rng = before


def identity(tensor: Any) -> int | None:
    return getattr(tensor, "_id", None)


def element_count(tensor: Any) -> int:
    return int(tensor._num_elements()) if type(tensor) is EagerTensor else 0


def run(operation: str, attributes: Any, inputs: list[Any], outputs: int) -> list[Any]:
    return list(execute.quick_execute(operation, outputs, inputs, attributes, context.context()))


def is_function_call(operation: str) -> bool:
    return operation.startswith("__") or operation.endswith("PartitionedCall")


def nodes(concrete: Any) -> list[Any]:
    """Return the nodes of a function, and of all that it calls."""
    called = [each.cached_definition for each in concrete.graph._functions.values()]
    return [node for each in (concrete.function_def, *called) for node in each.node_def]


def is_gradient(node: Any) -> bool:
    return "gradient_tape/" in node.name
