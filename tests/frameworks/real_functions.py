"""Finds the real function of a table row, and calls it and its formula with the same arguments."""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from autodiff import Function, Runtime, runtime
from formula_values import Use, evaluate
from table_rows import ROWS

from gradlint.frameworks.formulas import parse_formula, parse_signature


class Plain(Runtime):
    """Python and NumPy, which take arrays as they are."""

    name = "numpy"

    def tensor(self, array, dtype):
        return array.astype(dtype)


class Real(NamedTuple):
    function: Function
    runtime: Runtime

    def parameters(self) -> dict[str, inspect.Parameter] | None:
        try:
            return dict(inspect.signature(self.function).parameters)
        except (TypeError, ValueError):
            return None

    def convert(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return type(argument)(map(self.convert, argument))
        if isinstance(argument, np.ndarray):
            kinds = {"b": "bool", "i": "int64" if self.runtime.name == "torch" else "int32"}
            dtype = {**kinds, "c": "complex64"}.get(argument.dtype.kind, "float32")
            return self.runtime.tensor(argument, dtype)
        if isinstance(argument, np.dtype) and self.runtime.name == "torch":
            return getattr(self.runtime.torch, argument.name)
        return argument.make() if isinstance(argument, Made) else argument

    def to_array(self, result: Any) -> Any:
        if hasattr(result, "eps"):
            return result
        if isinstance(result, Iterator | list | tuple | range):
            return [self.to_array(each) for each in result]
        if type(result).__module__.startswith("flax"):
            return np.asarray(result[...])
        return self.runtime.array(result) if hasattr(result, "detach") else np.asarray(result)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        converted = {name: self.convert(each) for name, each in keywords.items()}
        return self.function(*self.convert(arguments), **converted)


@dataclass
class Made:
    """An argument that only a framework can make, and what stands for it in a formula."""

    make: Function
    stand_in: Any = None


def _lookup(path: str) -> Function | None:
    package, *names = path.split(".")
    with suppress(AttributeError):
        return reduce(getattr, names, __import__(package))
    with suppress(AttributeError, ImportError):
        return pkgutil.resolve_name(path)
    return None


def _homes(path: str) -> list[tuple[str, str | None]]:
    """Return the paths under which a row's function may live, each with its runtime."""
    package, _, rest = path.partition(".")
    if package == "tensorflow":
        return [(path, package), (f"tensorflow.compat.v1.{rest}", package)]
    if path.startswith("keras.backend."):
        return [(f"tf_keras.{rest}", "backend")]
    if package == "keras":
        return [(path, package), (f"tf_keras.{rest}", "backend")]
    by_package = {"torch": "torch", "einops": "torch"}
    by_package |= dict.fromkeys(("jax", "optax", "flax", "equinox"), "jax")
    return [(path, by_package.get(package))]


def real_functions(path: str) -> list[Real]:
    """Return what a row stands for: the current function first, then that of an older API."""
    kind, _, name = path.partition(".")
    if path in ("jax.lax.psum", "jax.lax.pmean"):  # they run only under a named axis
        mapped = partial(_lookup("jax.vmap"), axis_name="batch")
        return [Real(lambda x: mapped(lambda row: _lookup(path)(row, "batch"))(x), runtime("jax"))]
    if kind == "attribute":
        owner = Plain() if name == "size" else runtime("torch")
        return [Real(lambda a: getattr(a, name), owner)]
    if kind == "method":
        owner = runtime("tensorflow" if name == "numpy" else "jax")
        return [Real(getattr(type(owner.convert([0.0])), name), owner)]
    return [
        Real(function, runtime(framework) if framework else Plain())
        for home, framework in _homes(path)
        if (function := _lookup(home))
    ]


def bind(path: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of a call under the names that the row's formula has for them."""
    signature = parse_signature(ROWS[path].signature)
    given = dict(zip(signature.positional, arguments, strict=False))
    if signature.rest:
        given[signature.rest] = tuple(arguments[len(signature.positional) :])
    return given | {signature.keywords.get(name, name): each for name, each in keywords.items()}


def claimed(path: str, given: dict[str, Any], uses: list[Use] | None = None) -> Any:
    """Return the value of a row's formula."""

    def plain(argument):
        if isinstance(argument, Made):
            return argument.stand_in
        return type(argument)(map(plain, argument)) if type(argument) in (list, tuple) else argument

    row = ROWS[path]
    defaults = parse_signature(row.signature).defaults
    values = {name: evaluate(default, {}, []) for name, default in defaults.items()}
    values |= {name: plain(each) for name, each in given.items()}
    return evaluate(parse_formula(row.formula), values, [] if uses is None else uses)
