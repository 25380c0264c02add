"""Runs a function and its backward pass on the samples, in each real framework."""

from __future__ import annotations

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from program_terms import Sort
from sample_inputs import ROWS, SAMPLES

Function = Callable[..., Any]


class Result(NamedTuple):
    value: np.ndarray
    gradients: Sequence[np.ndarray]

    @property
    def is_broken(self) -> np.ndarray:
        """For each row, whether the gradient of some input is not finite."""
        return ~np.isfinite(np.hstack([np.zeros((ROWS, 1)), *self.gradients])).all(axis=1)


@dataclass
class Tap:
    """What passed one place in the code: the value, and the gradient that came back to it."""

    value: np.ndarray | None = None
    gradient: np.ndarray | None = None


# Unequal, or the gradient of a softmax would be zero everywhere.
_WEIGHTS = np.array([1.0, 0.5, -0.75], np.float32)


class Runner(ABC):
    name: str
    compilers: tuple[str, ...] = ()
    """Named as findings name them."""

    def __init__(self) -> None:
        self.module: Any = importlib.import_module(self.name)
        self.version = ".".join(self.module.__version__.split(".")[:2])
        self.accepts = cache(self._accepts)

    @abstractmethod
    def tensor(self, array: np.ndarray) -> Any: ...

    @abstractmethod
    def is_tensor(self, value: object) -> bool: ...

    @abstractmethod
    def detach(self, tensor: Any) -> Any: ...

    @abstractmethod
    def tap(self, tensor: Any, tap: Tap) -> Any:
        """Return the tensor, and fill `tap` as the run goes on."""

    @abstractmethod
    def run(self, function: Function, compiler: str | None = None) -> Result: ...

    def _try(self, function: Function, operands: list[Any]) -> Any:
        return function(*operands)

    def _accepts(self, spelling: str, sorts: tuple[Sort, ...], result: Sort) -> bool:
        function = eval(f"lambda _0, _1=0, _2=0: {spelling}", {self.name: self.module})
        operands = [
            0.5 if sort is Sort.NUMBER else self.tensor(np.ones(*_array_type(sort)))
            for sort in sorts
        ]
        try:
            value = self._try(function, operands)
            shape, dtype = _array_type(result)
            return tuple(value.shape) == shape and dtype in str(value.dtype)
        except Exception:  # each framework has its own ways to refuse
            return False


def _array_type(sort: Sort) -> tuple[tuple[int, ...], str]:
    return (ROWS, *sort.row_shape), "bool" if sort.is_mask else "float32"


class Torch(Runner):
    name = "torch"

    def __init__(self) -> None:
        super().__init__()
        self.module.set_num_threads(1)

    def tensor(self, array: np.ndarray) -> Any:
        return self.module.tensor(array)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self.module.Tensor)

    def detach(self, tensor: Any) -> Any:
        return tensor.detach()

    def tap(self, tensor: Any, tap: Tap) -> Any:
        tap.value, copy = tensor.detach().numpy(), tensor.clone()
        if copy.requires_grad:
            copy.register_hook(
                lambda gradient: setattr(tap, "gradient", gradient.numpy(force=True))
            )
        return copy

    def run(self, function: Function, compiler: str | None = None) -> Result:
        inputs = [self.tensor(each).requires_grad_() for each in SAMPLES]
        value = function(*inputs)
        if value.requires_grad:
            (value * self.tensor(_WEIGHTS)).sum().backward()
        gradients = [each.grad.numpy(force=True) for each in inputs if each.grad is not None]
        return Result(value.detach().numpy(), gradients)


class Jax(Runner):
    name = "jax"
    compilers = ("jax.jit",)

    def __init__(self) -> None:
        super().__init__()
        importlib.import_module("jax.scipy.special")
        self._inputs = [self.tensor(each) for each in SAMPLES]

        def forward(tap: Tap, tensor: Any) -> tuple[Any, None]:
            tap.value = np.asarray(tensor)
            return tensor, None

        def backward(tap: Tap, _: None, gradient: Any) -> tuple[Any]:
            tap.gradient = np.asarray(gradient)
            return (gradient,)

        self._tap = self.module.custom_vjp(lambda *both: forward(*both)[0], nondiff_argnums=(0,))
        self._tap.defvjp(forward, backward)

    def tensor(self, array: np.ndarray) -> Any:
        return self.module.device_put(array)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self.module.Array)

    def detach(self, tensor: Any) -> Any:
        return self.module.lax.stop_gradient(tensor)

    def tap(self, tensor: Any, tap: Tap) -> Any:
        if isinstance(tensor, self.module.core.Tracer):
            return self._tap(tap, tensor)
        tap.value = np.asarray(tensor)
        return tensor

    def _try(self, function: Function, operands: list[Any]) -> Any:
        return self.module.eval_shape(partial(function, *operands))

    def run(self, function: Function, compiler: str | None = None) -> Result:
        def both(*inputs: Any) -> Any:
            value, backward = self.module.vjp(function, *inputs)
            return value, backward(np.broadcast_to(_WEIGHTS[: value.shape[1]], value.shape))

        value, gradients = (self.module.jit(both) if compiler else both)(*self._inputs)
        return Result(np.asarray(value), [np.asarray(each) for each in gradients])


class TensorFlow(Runner):
    name = "tensorflow"
    compilers = ("tf.function", "XLA")

    def __init__(self) -> None:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        super().__init__()
        self.module.get_logger().setLevel("ERROR")  # each program is rightly traced anew
        self._tapped: list[tuple[Any, Tap]] = []

    def tensor(self, array: np.ndarray) -> Any:
        return self.module.constant(array)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self.module.Tensor)

    def detach(self, tensor: Any) -> Any:
        return self.module.stop_gradient(tensor)

    def tap(self, tensor: Any, tap: Tap) -> Any:
        tap.value, copy = tensor.numpy(), self.module.identity(tensor)
        if copy.dtype.is_floating:
            self._tapped.append((copy, tap))
        return copy

    def run(self, function: Function, compiler: str | None = None) -> Result:
        tf, self._tapped = self.module, []

        def both(*inputs: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                value = function(*inputs)
                loss = value * _WEIGHTS
            return value, tape.gradient(loss, [inputs, [tensor for tensor, _ in self._tapped]])

        compiled = partial(tf.function, autograph=False, jit_compile=compiler == "XLA")
        inputs = map(self.tensor, SAMPLES)
        value, (gradients, inner) = (compiled(both) if compiler else both)(*inputs)
        for (_, tap), gradient in zip(self._tapped, inner, strict=True):
            tap.gradient = None if gradient is None else gradient.numpy()
        return Result(value.numpy(), [each.numpy() for each in gradients if each is not None])


@cache
def runner_for(framework: str) -> Runner:
    return {"torch": Torch, "jax": Jax, "tensorflow": TensorFlow}[framework]()
