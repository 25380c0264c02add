"""All that differs between frameworks, as data, and the functions that look it up."""

from __future__ import annotations

import re
from functools import cache

from gradlint.frameworks import arrays, jax, keras, python, tensorflow, torch
from gradlint.frameworks.table import Framework, Row, expand
from gradlint.ops import Op

FUNCTIONS: dict[str, Row] = dict(
    [*python.ROWS, *torch.ROWS, *jax.ROWS, *tensorflow.ROWS, *keras.ROWS]
)
TORCH_METHODS = dict(expand(torch.TORCH, "", torch.METHODS))
ARRAY_METHODS = dict(expand(None, "", arrays.METHODS))
ARRAY_ATTRIBUTES = dict(expand(None, "", arrays.ATTRIBUTES))
OBJECT_METHODS = {
    Op.TAPE: dict(expand(tensorflow.TENSORFLOW, "", tensorflow.TAPE_METHODS)),
    Op.REPLICATE: dict(expand(keras.KERAS, "", keras.REPLICA_METHODS)),
}

PACKAGES: dict[str, Framework] = {
    "torch": torch.TORCH,
    **dict.fromkeys(("jax", "flax", "optax", "haiku", "equinox", "chex"), jax.JAX),
    "tensorflow": tensorflow.TENSORFLOW,
    "keras": keras.KERAS,
    **dict.fromkeys(("numpy", "scipy", "pandas", "sklearn"), python.NUMPY),
    "math": python.MATH,
    arrays.NAMESPACE: arrays.ANY_LIBRARY,
}
"""The framework whose values a package's functions return."""

FOREIGN_ARRAYS = frozenset({"decimal", "mlx", "mxnet", "paddle", "polars", "sympy", "tinygrad"})
"""Packages whose values have methods named like PyTorch's."""

# Other names of the same modules, with the same members.
_SYNONYMS = (
    (re.compile(r"^tensorflow(\.compat\.v[12]\b)+"), "tensorflow"),
    (re.compile(r"^(tensorflow(\.python)?\.keras|tf_keras)\b"), "keras"),
    (re.compile(r"^keras\.src\b"), "keras"),
    (re.compile(r"^jax\._src\.numpy\b"), "jax.numpy"),
)
# Modules that hold a part of another one's functions.
_PARTS = (
    (re.compile(r"^jax\.numpy\.(lax_numpy|ufuncs|reductions)\."), "jax.numpy."),
    (re.compile(r"^jax\._src\.lax(\.lax)?\."), "jax.lax."),
    (re.compile(r"^keras\.(backend(\.ops)?|ops)\.(numpy|math|nn|linalg|core)\."), "keras.ops."),
    (re.compile(r"^keras\.backend\.ops\."), "keras.ops."),
    (re.compile(r"^tensorflow\.python\.ops\.(gen_)?(math|array|clip)_ops\."), "tensorflow."),
    (re.compile(r"^tensorflow\.python\.ops\.(gen_)?nn(_ops|_impl)?\."), "tensorflow.nn."),
    (re.compile(r"^tensorflow\.losses\.(?=[A-Z]|m[sa]e$)"), "keras.losses."),
)


@cache
def canonical(path: str) -> str:
    """Return the name that the tables use for a dotted path."""
    for pattern, replacement in _SYNONYMS:
        path = pattern.sub(replacement, path)
    return path


@cache
def find_row(path: str) -> Row | None:
    """Return the row of the function at a dotted path."""
    if path in FUNCTIONS:
        return FUNCTIONS[path]
    if path.startswith(arrays.NAMESPACE):
        row = FUNCTIONS.get(path.replace(arrays.NAMESPACE, "jax.numpy"))
        return row and row._replace(framework=arrays.ANY_LIBRARY)
    path = canonical(path)
    for pattern, replacement in _PARTS:
        path = pattern.sub(replacement, path)
    return FUNCTIONS.get(path)


@cache
def framework_of(path: str) -> Framework | None:
    """Return the framework that a dotted path belongs to."""
    path = canonical(path)
    if path == "keras.backend" or (path.startswith("keras.backend.") and path.count(".") == 2):
        return keras.KERAS_BACKEND
    return PACKAGES.get(path.partition(".")[0])


def differentiates(framework: Framework | None) -> bool:
    """Whether `framework` computes gradients."""
    return framework is not None and bool(framework.templates)


@cache
def has_table(module: str) -> bool:
    """Whether a module is one whose functions compute on tensors, and have rows for that."""
    return any(find_row(f"{module}.{name}") for name in ("sqrt", "softmax", "norm"))
