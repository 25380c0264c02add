"""Arguments with which to call the function of each table row.

A row whose leading parameters are all plain operands needs no entry. An entry gives the arguments
that the function requires; a semicolon starts another call. Parameters that `OPTIONS` names are
then added by the tests.
"""

import itertools
import pkgutil
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
from autodiff import runtime
from real_functions import Made
from table_rows import ROWS

from gradlint.frameworks.formulas import parse_signature

X = np.array([[0.2, 0.5, 0.7], [0.9, 0.35, 0.6]])
Y = np.array([[0.8, 0.5, 0.1], [0.3, 0.45, 0.95]])

_OPERANDS = (
    "input x a x1 x2 y other tensor input_tensor logits features t predictions targets target "
    "y_true y_pred real imag data value variable variables operand exponent A z updates "
    "initial_value object b tree val values labels"
)
OPTIONS = {
    **dict.fromkeys(("axis", "dim"), 0),
    **dict.fromkeys(("keepdims", "keepdim"), True),
    **dict.fromkeys(("ord", "order"), 3),
    "ddof": 1,
    "dtype": np.dtype("float32"),
}

# The first pattern that fits a path decides. One without a dot is a function's last name.
_EXAMPLES = {
    # Python.
    "math.log": "0.5; 0.5, 2",
    "math.pow builtins.pow": "0.5, 3",
    "math.* builtins.float builtins.int builtins.round builtins.bool builtins.abs": "0.5",
    "builtins.range": "3",
    "builtins.isinstance": "1, int",
    "builtins.hasattr": "1, 'real'",
    "builtins.sum": "[1.0, 2.0]; [1.0, 2.0], 4.0",
    "builtins.max builtins.min": "[1.0, 2.0]; 1.0, 2.0",
    "builtins.zip": "[1, 2], [3, 4]",
    "builtins.list builtins.tuple": "; [1.0, 2.0]",
    "builtins.reversed": "[1.0]",
    "builtins.*": "[1.0, 2.0]",
    "typing.cast": "float, X",
    "dataclasses.field": "default=X",
    "einops.rearrange": "X, 'a b -> b a'",
    "einops.repeat": "X, 'a b -> a b 2'",
    "einops.reduce": "X, 'a b -> a', 'sum'; X, 'a b -> a', 'mean'; X, 'a b -> a', 'max'",
    "einops.einsum": "X, Y, 'i j, k j -> i k'",
    # Layers and wrappers.
    "Sequential": "module('Tanh', np.tanh), module('Sigmoid', expit)",
    "Softplus": "; 2",
    "Softmax LogSoftmax": "1",
    "*AvgPool?d *MaxPool?d": "1",
    "Hardtanh": "; 0.3, 0.6",
    "KLDivLoss *SELoss *L1Loss HuberLoss CrossEntropyLoss": "; reduction='none'; reduction='sum'",
    "Activation": "'softmax'; 'sigmoid'; 'relu'; 'gelu'",
    "Dense": "2; 2, 'softmax'; 2, 'sigmoid'",
    "torch.nn.Linear": "3, 2",
    "flax.nnx.Linear": "3, 2, rngs=rngs",
    "torch.nn.Conv?d": "2, 2, 1",
    "Conv?D": "2, 1; 2, 1, activation='sigmoid'",
    "LayerNorm": "3",
    "Dropout*": "0.5",
    "dropout*": "X, 0.5",
    "filter_jit filter_vmap": "double",
    "jax.tree.map tree_map": "double, X",
    "leaves tree_leaves": "[X]",
    "torch.compile": "double, backend='eager'",
    "torch.utils.checkpoint.checkpoint": "double, X, use_reentrant=False",
    "Lambda jit vmap pmap checkpoint remat script function": "double",
    "jax.lax.cond": "YES, double, abs, X; ~YES, double, abs, X",
    "cond": "YES, lambda: 1.0, lambda: 2.0; ~YES, lambda: 1.0, lambda: 2.0",
    "piecewise": "X, [X > Y], [double, 0.0]",
    # New tensors.
    "jax.random.randint": "key, (2,), 0, 5",
    "jax.random.truncated_normal": "key, -1, 1",
    "jax.random.*": "key",
    "torch.randint": "5, (2,)",
    "eye *numpy.identity keras.ops.identity tri arange range randperm hann_window": "3",
    "linspace logspace": "0.0, 1.0, 3",
    "*fftfreq": "4; 4, 0.5",
    "gumbel_softmax": "X[:, :2]",
    "meshgrid": "X[0], Y[0]",
    "torch.*.pad": "X, (1, 1); X, (1, 1), value=2.0; X, (1, 1), 'reflect'",
    "pad": "X, [[1, 1], [0, 0]]; X, [[1, 1], [0, 0]], constant_values=2.0",
    "band_part": "X, 0, 0",
    "triu tril diag diag_embed": "X",
    "interpolate": "X[None], 5; X[None], 5, mode='linear'",
    "bucketize searchsorted": "X[0], X[0]",
    "tensordot": "X, Y.T, 1",
    "addmm": "S, X, Y.T; S, X, Y.T, beta=2, alpha=3",
    "lerp": "X, Y, 0.3",
    "torch.*cumprod": "X, 1",
    "empty zeros ones rand randn *.random.* random_* truncated_normal": "(2, 3)",
    "get_variable": "'weights', (2,)",
    "*_like": "X",
    "full tensorflow.fill": "(2, 3), 0.5",
    "new_zeros new_ones": "X, (2,)",
    "new_full": "X, (2,), 0.5",
    "new_tensor": "X, [0.5]",
    "fill_": "X, 0.5",
    "torch.tensor": "[0.5]; [0.5], requires_grad=True",
    "torch.Tensor torch.FloatTensor constant cast_to_floatx": "[0.5]",
    "from_numpy": "Made(lambda: X, X)",
    "Parameter": "X; X, False",
    "torch.autograd.Variable": "X; X, requires_grad=True",
    "finfo": "F32",
    "one_hot": "I, 3",
    "sequence_mask": "I, 3",
    # Conversions and shapes.
    "cast astype convert_element_type to type": "X, F32",
    "item": "X[0, :1].reshape(())",
    "*_as": "X, Y",
    "reshape view": "X, (3, 2)",
    "ensure_shape broadcast_to expand": "X, (2, 3)",
    "check_numerics": "X, 'message'",
    "jax.lax.squeeze": "X[None], (0,)",
    "jax.lax.expand_dims reverse": "X, (0,)",
    "squeeze": "X[None], 0",
    "expand_dims unsqueeze flip": "X, 0",
    "torch.*transpose swapaxes moveaxis movedim": "X, 0, 1",
    "permute permute_dimensions jax.lax.transpose": "X, (1, 0)",
    "tile torch.Tensor.repeat": "X, (1, 2)",
    "repeat repeat_interleave roll chunk topk top_k": "X, 2",
    "repeat_elements narrow": "X, 1, 1, 1",
    "unflatten": "X, 1, (3, 1)",
    "split": "X, 2",
    "slice": "X, [0, 0], [1, 2]",
    "torch.*gather": "X, 1, I[None]",
    "index_select": "X, 1, I",
    "take_along_axis take_along_dim": "X, I[None], 1",
    "take gather gather_nd": "X, I",
    "masked_select boolean_mask": "X, M",
    "tensorflow.concat": "[X, Y], 0",
    "cat concat concatenate stack hstack vstack add_n global_norm": "[X, Y]",
    "multinomial": "X, 1",
    # Masks.
    "torch.Tensor.where": "X, M, Y",
    "where where_v2": "M, X, Y; M",
    "jax.lax.select switch": "M, X, Y",
    "select": "[M], [X]; [M], [X], 2.0",
    "masked_fill": "X, M, 2.0",
    "fill_diagonal_": "X, 2.0",
    "fill_diagonal": "X, 2.0, inplace=False",
    "set_diag": "X, Y[:, 0]",
    "scatter_": "X, 1, I[None], 0; X, 1, I[None], 2.0",
    "index_fill_": "X, 1, I, 0; X, 1, I, 2.0",
    "tensorflow.unique": "X[0]",
    "torch.*unique *numpy.unique": "X[0]; X[0], return_counts=True",
    "append array_equal": "X, Y",
    "nan_to_num nansum nanmean": "X; GAPS",
    "isnan is_nan isinf is_inf isfinite is_finite": "ODD",
    "logical_not *any *all": "M",
    "logical_*": "M, M[::-1].copy()",
    "*_no_nan": "X, Y * M",
    # Arithmetic.
    "acosh arccosh": "X + 1",
    "angle real imag": "X + 1j * Y",
    "abs absolute fabs sign sgn relu cbrt softsign soft_sign relu6 hard_tanh": "20 * (X - 0.5)",
    "jax.lax.clamp": "0.3, X, 0.6",
    "clip clamp clip_by_value hardtanh": "X, 0.3, 0.6",
    "clamp_min clamp_max keras.backend.pow": "X, 0.55",
    "pow power float_power": "X, 0.3; X, 2.0",
    "integer_pow": "X, 3",
    "scalar_mul": "2.0, X",
    "torch.add torch.sub* torch.Tensor.add torch.Tensor.sub*": "X, Y; X, Y, alpha=2",
    "torch.*.div torch.div torch.*.divide torch.divide": "X, Y; X, Y, rounding_mode='floor'",
    "addcdiv addcmul": "X, Y, X; X, Y, X, value=2",
    "torch.logit torch.*.logit": "X; X, 1e-6",
    "torch.nn.functional.softplus": "X; X, 2",
    "bmm": "X[None], Y.T[None]",
    "matmul mm keras.backend.dot": "X, Y.T",
    "mv": "X, Y[0]",
    "dot vdot inner": "X[0], Y[0]",
    "batch_dot": "X, Y, 1",
    "einsum": "'ij,kj->ik', X, Y",
    "linear": "X, Y; X, Y, Y[:, 0]",
    "svd svd_lowrank cho_factor cholesky cholesky_ex qr eig logdet slogdet": "S",
    "torch.*quantile jax.*quantile keras.*quantile percentile": "X, 0.5",
    "torch.*median": "X; X, 1",
    "tensorflow.signal.fft*": "X + 1j * Y",
    "tensorflow.signal.stft": "X, 2, 1",
    "stft": "X[0], 2, 1, return_complex=True",
    "psnr": "X[..., None], Y[..., None], 1.0",
    "adjust_gamma": "X, 0.5; X, 2.0, 3.0",
    "binary_focal_crossentropy": "X, Y; X, Y, gamma=0.5, from_logits=True",
    "kl_div": "X, Y; X, Y, reduction='none'; X, Y, log_target=True",
    "*.norm.logpdf": "X; X, Y, X",
    "*.multivariate_normal.logpdf": "X[0, :2], Y[0, :2], S",
    "nanstd": "X[:, :2]",  # a compiled mean of six equal values is not exact
    "kl_divergence": "X, Y",
    "ctc_loss": "X[:, None], I[None, 1:], (2,), (1,)",
    "cov corrcoef ndtri fft* rfft*": "X",
    "new_empty": "X, (2,)",
    "eigh self_adjoint_eig svdvals eigvalsh trace diag_part": "S",
    # Along an axis.
    "torch.max torch.min torch.Tensor.max torch.Tensor.min": "X; X, 1; X, Y",
    "jax.numpy.sum jax.numpy.mean jax.numpy.prod method.sum": "X; X, where=M",
    "torch.*softmax torch.*softmin torch.*logsumexp torch.*cumsum": "X, 1",
    "jax.nn.*softmax": "X; X, where=M",
    "jax.*logsumexp": "X; X, b=Y",
    "matrix_norm": "X; X, ord='fro'",
    "optax.tree*norm": "X; X, 1",
    "torch.norm torch.Tensor.norm": "X; X, 3",
    "torch.nn.functional.normalize": "X; X, 3",
    "dist pairwise_distance": "X, Y; X, Y, 3",
    "moments": "X, [1]",
    "Flatten": "0",
    "average": "X; X, weights=Y",
    "unsorted_segment_* *.ops.segment_sum": "X, I, 2",
    "segment_sum segment_mean": "X, I",
    "*_pool1d": "X[None], 2",
    "*_pool2d": "X[None, None], 2",
    "*_pool3d": "X[None, None, None], 1",
    "tensorflow.nn.avg_pool": "X[None, ..., None], 2, 1, 'VALID'",
    "avg_pool average_pool": "X[None, ..., None], (2, 2), (1, 1)",
    "safe_norm": "X, 0.1; X, 9.0",
    # Losses.
    "smooth_l1_loss": "X, 4 * Y; X, Y, beta=0.2, reduction='none'; X, Y, beta=0",
    "torch.*mse_loss torch.*l1_loss torch.*huber_loss": (
        "X, 4 * Y; X, Y, reduction='none'; X, Y, reduction='sum'"
    ),
    "huber optax.*huber_loss": "X, 4 * Y; X, Y, delta=0.2",
    "binary_cross_entropy_with_logits": "X, Y; X, Y, reduction='none'",
    "cross_entropy nll_loss": "X, I; X, I, reduction='none'; X, I, reduction='sum'",
    "optax.*squared_error optax.*l2_loss": "X, Y; X",
    "optax.*cosine_*": "X, Y; X, Y, epsilon=1e-6",
    "sparse_softmax_cross_entropy_with_logits": "I, X",
    "softmax_cross_entropy_with_integer_labels": "X, I",
}
_SPECIFIC = {
    "*full_like": "X, 0.5",
    "*.repeat_elements": "X, 2, 1",
    "*.reciprocal_no_nan": "X * M",
    "torch.flip torch.Tensor.flip": "X, (0,)",
    "tensorflow*.svd jax.*.svd keras.ops.svd": "S; S, compute_uv=False",
    "keras.backend.relu keras.activations.relu": "X - 0.5; X - 0.5, 0.1",
    "torch.zeros torch.ones torch.rand torch.randn": "(2, 3); (2, 3), requires_grad=True",
}

# Parameters to which the usual option does not apply.
NO_OPTION = {
    "jax.numpy.linalg.matrix_norm": {"ord"},
    "torch.linalg.matrix_norm": {"ord", "dim"},
    "optax.tree.norm": {"ord"},
    "optax.tree_utils.tree_norm": {"ord"},
}


class Example(NamedTuple):
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def double(x):
    return x * 2


def _names() -> dict[str, Any]:
    return {
        "X": X,
        "Y": Y,
        "M": np.array([[True, False, True], [False, True, True]]),
        "I": np.array([0, 1]),
        "S": np.array([[2.0, 1.0], [1.0, 3.0]]),
        "GAPS": np.array([[0.5, np.nan], [0.2, 0.7]]),
        "ODD": np.array([1, np.nan, np.inf]),
        "YES": np.True_,
        "F32": np.dtype("float32"),
        "key": Made(lambda: runtime("jax").jax.random.key(0)),
        "rngs": Made(lambda: pkgutil.resolve_name("flax.nnx.Rngs")(0)),
        "module": lambda name, same: Made(lambda: getattr(runtime("torch").torch.nn, name)(), same),
        "expit": lambda x: 1 / (1 + np.exp(-x)),
        "double": double,
        "Made": Made,
        "np": np,
        "example": lambda *arguments, **keywords: Example(arguments, keywords),
    }


def _fits(path: str, pattern: str) -> bool:
    return fnmatchcase(path if "." in pattern else path.rpartition(".")[2], pattern)


def examples(path: str) -> list[Example]:
    for patterns, calls in (_SPECIFIC | _EXAMPLES).items():
        if any(_fits(path, pattern) for pattern in patterns.split()):
            return [eval(f"example({call})", _names()) for call in calls.split(";")]
    parameters = parse_signature(ROWS[path].signature).positional
    operands = list(itertools.takewhile(set(_OPERANDS.split()).__contains__, parameters))
    return [Example((X, Y, X)[: len(operands)], {})]


def layer_inputs(path: str, count: int) -> tuple[Any, ...]:
    """Return what to call a layer with, once it is built."""
    if "CrossEntropy" in path:
        return X, np.array([0, 1])
    if "CTC" in path:
        return X[:, None], np.array([[1]]), (2,), (1,)
    if "Conv" in path:
        return (np.full((2,) * (int(path[-2]) + 2), 0.5),)
    rank = int(path[-2]) if "Pool" in path else 1
    first = X[:1] if path == "jax.pmap" else X[(None,) * (rank - 1)]
    return (first, 4 * Y)[:count]
