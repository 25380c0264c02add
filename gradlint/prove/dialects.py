"""How each framework writes the operations of a slice. Only these strings become calls."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from gradlint.frameworks import FUNCTIONS
from gradlint.ops import of_sort, those
from gradlint.ops.record import Sort
from gradlint.prove import drivers
from gradlint.prove.operations import OPERATORS


class Dialect(NamedTuple):
    imports: str
    calls: Mapping[str, str]
    """Templates over the operands `{0}`, `{1}`, ..., `{all}` and `{dtype}`.

    `name_number` is used in place of `name` if the second operand is a Python number.
    """
    dtype: str
    array: str
    driver: str
    """Defines `differentiate`."""
    compilers: tuple[str, str]
    """What compiles a function: so that constants are folded, and by XLA."""
    version: str


def _calls(module: str, names: str) -> dict[str, str]:
    """Return rows for functions that take the operands in order, named `op` or `op:spelling`."""
    pairs = (name.partition(":") for name in names.split())
    return {op: f"{module}.{spelling or op}({{all}})" for op, _, spelling in pairs}


def _from_rows(*modules: tuple[str, str]) -> dict[str, str]:
    """Return the calls whose row is one elementwise operation, such as `arcsin(x)`.

    Each module comes with its name in a script. The first to have a call wins.
    """
    calls: dict[str, str] = {}
    for module, written in modules:
        for path, row in FUNCTIONS.items():
            owner, _, function = path.rpartition(".")
            op = row.formula.partition("(")[0]
            operands = re.sub(r"\|\w+", "", row.signature)
            is_plain = owner == module and row.formula == f"{op}({operands})"
            if is_plain and op in _ELEMENTWISE:
                calls.setdefault(op, f"{written}.{function}({{all}})")
    return calls


_ELEMENTWISE = (
    of_sort(Sort.ELEMENTWISE, Sort.FINITENESS_TEST) & those(lambda record: record.value) - OPERATORS
)
_NUMPY = "log2 log10 where clip nan_to_num sum mean max min prod var std any all is_close:isclose"

_TORCH = Dialect(
    imports="import torch",
    calls={
        **_from_rows(("torch", "torch")),
        **_calls("torch", f"{_NUMPY} erf erfc clip:clamp norm:linalg.vector_norm"),
        **_calls("torch", "p_norm:linalg.vector_norm detach"),
        **_calls("torch.nn.functional", "softplus log_sigmoid:logsigmoid"),
        "maximum_number": "torch.clamp({0}, min={1})",
        "minimum_number": "torch.clamp({0}, max={1})",
        "softmax": "torch.softmax({0}, dim=-1)",
        "log_softmax": "torch.log_softmax({0}, dim=-1)",
        "logsumexp": "torch.logsumexp({0}, dim=-1)",
        "normalize": "torch.nn.functional.normalize({0}, dim=-1)",
        "p_normalize": "torch.nn.functional.normalize({0}, p={1}, dim=-1)",
        "cosine": "torch.cosine_similarity({0}, {1}, dim=-1)",
        "floored_cosine": "torch.cosine_similarity({0}, {1}, dim=-1, eps={2})",
        "floored_normalize": "torch.nn.functional.normalize({0}, dim=-1, eps={1})",
        "kl": 'torch.nn.functional.kl_div({0}, {1}, reduction="none")',
        "atan2": "torch.atan2({0}, {1})",
        "distance": "torch.dist({0}, {1})",
        "angle": "torch.angle(torch.complex({0}, {1}))",
        "join": "torch.hstack([{all}])",
        "cast": "torch.as_tensor({0}, dtype={dtype})",
        "tensor": "torch.tensor({0}, dtype={dtype})",
    },
    dtype="torch.{}",
    array="torch.tensor",
    driver=drivers.TORCH,
    compilers=("{}", "{}"),
    version='"PyTorch", torch.__version__',
)

_JAX = Dialect(
    imports="import jax\nimport jax.numpy as jnp",
    calls={
        **_from_rows(
            ("jax.numpy", "jnp"),
            ("jax.nn", "jax.nn"),
            ("jax.scipy.special", "jax.scipy.special"),
            ("jax.lax", "jax.lax"),
        ),
        **_calls("jnp", _NUMPY),
        **_calls("jnp.linalg", "norm p_norm:norm"),
        **_calls("jax.lax", "erf erfc detach:stop_gradient"),
        **_calls("jax.nn", "softmax log_softmax logsumexp"),
        "floored_cosine": "optax.cosine_similarity({0}, {1}, epsilon={2})",
        "kl": "optax.kl_divergence({0}[..., None], {1}[..., None])",
        "angle": "jnp.angle(jax.lax.complex({0}, {1}))",
        "join": "jnp.hstack([{all}])",
        **dict.fromkeys(("cast", "tensor"), "jnp.asarray({0}, {dtype})"),
    },
    dtype="jnp.{}",
    array="jnp.array",
    driver=drivers.JAX,
    compilers=("jax.jit({})", "jax.jit({})"),
    version='"JAX", jax.__version__',
)

_TENSORFLOW = Dialect(
    imports="import tensorflow as tf",
    calls={
        **_from_rows(("tensorflow.math", "tf.math")),
        **_calls("tf.math", "erf erfc var:reduce_variance std:reduce_std normalize:l2_normalize"),
        **_calls("tf", "abs square sqrt exp maximum minimum where norm p_norm:norm"),
        **_calls("tf", "clip:clip_by_value detach:stop_gradient"),
        **_calls("tf.nn", "relu softmax log_softmax"),
        **_calls("tf.experimental.numpy", "log2 log10 hypot is_close:isclose"),
        **{
            name: f"tf.reduce_{name}({{0}})"
            for name in ("sum", "mean", "max", "min", "prod", "any", "all", "logsumexp")
        },
        # The definition of `keras.backend.sqrt`.
        "clipped_sqrt": "tf.sqrt(tf.maximum({0}, 0.0))",
        "floored_normalize": "tf.math.l2_normalize({0}, epsilon={1})",
        "global_norm": "tf.linalg.global_norm([{0}])",
        "cosine": "tf.reduce_sum(tf.math.l2_normalize({0}) * tf.math.l2_normalize({1}))",
        "angle": "tf.math.angle(tf.complex({0}, {1}))",
        # A number in the first place would decide the dtype.
        "where_number": "tf.where({0}, tf.constant({1}, {dtype}), {2})",
        "join": "tf.experimental.numpy.hstack([{all}])",
        "cast": "tf.cast({0}, {dtype})",
        "tensor": "tf.constant({0}, {dtype})",
    },
    dtype="tf.{}",
    array="tf.constant",
    driver=drivers.TENSORFLOW,
    compilers=(
        "tf.function({}, autograph=False)",
        "tf.function({}, autograph=False, jit_compile=True)",
    ),
    version='"TensorFlow", tf.__version__',
)

_KERAS = Dialect(
    imports=drivers.KERAS_IMPORTS,
    calls={
        **_from_rows(("keras.ops", "ops")),
        **_calls("ops", f"{_NUMPY} erf relu"),
        **_calls("ops", "softmax log_softmax logsumexp"),
        **_calls("ops", "norm p_norm:norm normalize detach:stop_gradient"),
        "clipped_sqrt": "ops.sqrt(ops.maximum({0}, 0.0))",
        "p_normalize": "ops.normalize({0}, order={1})",
        "cosine": "ops.sum(ops.normalize({0}) * ops.normalize({1}))",
        "distance": "ops.sum(ops.cdist(ops.expand_dims({0}, 0), ops.expand_dims({1}, 0)))",
        "angle": "ops.arctan2({1}, {0})",
        "join": "ops.concatenate([ops.ravel(part) for part in [{all}]])",
        "cast": "ops.cast({0}, {dtype})",
        "tensor": "ops.convert_to_tensor({0}, {dtype})",
    },
    dtype='"{}"',
    array="ops.convert_to_tensor",
    driver=drivers.KERAS,
    compilers=("jit({})", "jit({})"),
    version='"Keras", keras.__version__, "on", backend',
)

DIALECTS = {"torch": _TORCH, "jax": _JAX, "tensorflow": _TENSORFLOW, "keras": _KERAS}
"""By the name of the framework."""
