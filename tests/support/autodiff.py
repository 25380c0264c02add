"""One interface to the real frameworks' values and gradients. Each is imported when first used."""

import importlib
import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from fixture_format import Data

Function = Callable[..., Any]
Arrays = list[np.ndarray]
EAGER = "eager"


class Runtime:
    """Lists and arrays become tensors. All floating ones but `Data` are differentiated."""

    name: str
    modes: tuple[str, ...]

    def tensor(self, array: np.ndarray, dtype: str) -> Any:
        raise NotImplementedError

    def array(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def differentiator(self, function: Function, mode: str) -> Callable[..., Arrays]:
        """Return a function of the arguments that gives the value, then each gradient."""
        raise NotImplementedError

    def convert(self, argument: Any, dtype: str = "float32") -> Any:
        if isinstance(argument, Data):
            return self.convert(argument.values, argument.dtype or dtype)
        if not isinstance(argument, list | np.ndarray):
            return argument
        array = np.asarray(argument)
        return self.tensor(array, "bool" if array.dtype == bool else dtype)

    def _split(self, function: Function, arguments: Sequence[Any], dtype: str) -> tuple[Any, ...]:
        """Return the function of the tensors alone, the tensors, and which are differentiated."""
        places = [i for i, each in enumerate(arguments) if is_tensor(each)]

        def of_tensors(*tensors: Any) -> Any:
            given = dict(zip(places, tensors, strict=True))
            return function(*(given.get(i, each) for i, each in enumerate(arguments)))

        tensors = [self.convert(arguments[i], dtype) for i in places]
        return of_tensors, tensors, [n for n, i in enumerate(places) if is_variable(arguments[i])]


def is_tensor(argument: Any) -> bool:
    return isinstance(argument, list | np.ndarray | Data)


def is_variable(argument: Any) -> bool:
    return isinstance(argument, list | np.ndarray) and np.asarray(argument).dtype != bool


def finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


class Torch(Runtime):
    name = "torch"
    modes = (EAGER, "script")

    def __init__(self) -> None:
        import torch

        torch.set_num_threads(1)
        self.torch = torch

    def tensor(self, array, dtype):
        return self.torch.tensor(array, dtype=getattr(self.torch, dtype))

    def array(self, tensor):
        tensor = self.torch.as_tensor(tensor).detach()
        return (tensor.float() if tensor.dtype == self.torch.bfloat16 else tensor).numpy(force=True)

    def differentiator(self, function, mode):
        torch = self.torch
        function = torch.jit.script(function) if mode == "script" else function

        def run(*arguments, dtype="float32"):
            call, tensors, varied = self._split(function, arguments, dtype)
            sources = [tensors[i].requires_grad_() for i in varied]
            # Copies, since a leaf may not be changed in place.
            value = call(*(each.clone() for each in tensors))
            slopes = torch.autograd.grad(value.sum(), sources, materialize_grads=True)
            return [self.array(each) for each in (value, *slopes)]

        return run


class Jax(Runtime):
    name = "jax"
    modes = (EAGER, "jit")

    def __init__(self) -> None:
        import jax

        self.jax = jax

    def tensor(self, array, dtype):
        return self.jax.device_put(array.astype(self.jax.numpy.dtype(dtype)))

    def differentiator(self, function, mode):
        jax, compiled = self.jax, []

        def run(*arguments, dtype="float32"):
            call, tensors, varied = self._split(function, arguments, dtype)

            def total(*tensors):
                value = call(*tensors)
                return value.sum(), value

            if not compiled:
                gradient = jax.grad(total, tuple(varied), has_aux=True)
                compiled.append(gradient if mode == EAGER else jax.jit(gradient))
            slopes, value = compiled[0](*tensors)
            return [self.array(each) for each in (value, *slopes)]

        return run


class TensorFlow(Runtime):
    name = "tensorflow"
    modes = (EAGER, "graph", "xla")

    def __init__(self) -> None:
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        self.tf = tf

    def tensor(self, array, dtype):
        return self.tf.constant(array.astype(self.tf.as_dtype(dtype).as_numpy_dtype))

    def array(self, tensor):
        # NumPy cannot convert a bfloat16 scalar itself.
        return np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor)

    def compile(self, function: Function, mode: str) -> Function:
        if mode == EAGER:
            return function
        return self.tf.function(function, autograph=False, jit_compile=mode == "xla")

    def differentiator(self, function, mode):
        tf, compiled = self.tf, []

        def run(*arguments, dtype="float32"):
            call, tensors, varied = self._split(function, arguments, dtype)

            def step(*tensors):
                sources = [tensors[i] for i in varied]
                with tf.GradientTape() as tape:
                    tape.watch(sources)
                    value = call(*tensors)
                slopes = tape.gradient(value, sources, unconnected_gradients="zero")
                return [value, *map(tf.convert_to_tensor, slopes)]

            if not compiled:
                compiled.append(self.compile(step, mode))
            return [self.array(each) for each in compiled[0](*tensors)]

        return run


@cache
def runtime(framework: str) -> Runtime:
    """Return the runtime of a fixture's framework. That of Keras is its backend's."""
    if framework == "keras":
        return runtime(os.environ["KERAS_BACKEND"])
    if framework == "backend":
        return runtime("tensorflow")
    return {"torch": Torch, "jax": Jax, "tensorflow": TensorFlow}[framework]()


def predates(version: str, framework: str = "tensorflow") -> bool:
    """Whether the installed framework is older than a release."""
    installed = importlib.import_module(framework).__version__
    return [int(n) for n in installed.split(".")[:2]] < [int(n) for n in version.split(".")]


def is_mended(message: str) -> bool:
    """Whether every finding says that it needs an older version than the installed one."""
    versions = re.findall(r"in (PyTorch|TensorFlow) before (\d+\.\d+)", message)
    return bool(versions) and not any(
        predates(version, name.lower().removeprefix("py")) for name, version in versions
    )
