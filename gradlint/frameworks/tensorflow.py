"""TensorFlow, 1.x and 2.x."""

from gradlint.frameworks import arrays
from gradlint.frameworks.needs import Need
from gradlint.frameworks.table import Breakage, Framework, expand, named_alike
from gradlint.ops import Op

_UNDER_XLA = Breakage(compiled_by="XLA")

TENSORFLOW = Framework(
    name="tensorflow",
    title="TensorFlow",
    finite=frozenset({Op.DECOMPOSITION, Op.NORMALIZE, Op.COSINE}),
    when_discarded=dict.fromkeys(
        (Op.SQRT, Op.RSQRT, Op.RECIPROCAL, Op.STD, Op.NORM, Op.HYPOT), _UNDER_XLA
    ),
    clamp_stops_nan=True,
    needs_full_fillers=True,
    has_complex_norms=True,
    promoting_module="experimental.numpy",
    folds_constants="`tf.function`",
    tensor_types=("tensorflow.Tensor",),
    templates={
        "floor": "tensorflow.maximum(x, low)",
        "clip": "tensorflow.clip_by_value(x, low, high)",
        "where": "tensorflow.where(keep, x, fill)",
        "one": "tensorflow.ones_like(x)",
        "zero": "tensorflow.zeros_like(x)",
        "not": "tensorflow.logical_not(x)",
        "differs": "tensorflow.not_equal(x, point)",
        "atan2": "tensorflow.atan2(y, x)",
        "named": "tensorflow.identity(x, name=name)",
        "is_tensor": "tensorflow.is_tensor(x)",
        "fill_but_nan": "tensorflow.clip_by_value(x, fill, fill)",
        "exp": "tensorflow.exp(x)",
        "sqrt": "tensorflow.sqrt(x)",
        "square": "tensorflow.square(x)",
        "abs": "tensorflow.abs(x)",
        "norm": "tensorflow.norm(x, ord=ord, axis=axis, keepdims=keepdims)",
        "shaped": "tensorflow.reshape(x, tensorflow.shape(y))",
        "like": "tensorflow.convert_to_tensor(x, y.dtype)",
        "broadcasting_where": "tensorflow.compat.v2.where(keep, x, fill)",
        "sum": "tensorflow.reduce_sum(x, axis=axis, keepdims=keepdims)",
        "var": "tensorflow.math.reduce_variance(x, axis=axis, keepdims=keepdims)",
        "is_nan": "tensorflow.math.is_nan(x)",
        "is_finite": "tensorflow.math.is_finite(x)",
        "softplus": "tensorflow.nn.softplus(x)",
        "sigmoid": "tensorflow.sigmoid(x)",
        "log_sigmoid": "tensorflow.math.log_sigmoid(x)",
        "softmax": "tensorflow.nn.softmax(x, axis=axis)",
        "log_softmax": "tensorflow.nn.log_softmax(x, axis=axis)",
        "logsumexp": "tensorflow.reduce_logsumexp(x, axis=axis, keepdims=keepdims)",
        "logsumexp_of_all": "tensorflow.reduce_logsumexp(x, keepdims=keepdims)",
    },
    needs=dict.fromkeys(
        (
            *("floor", "clip", "softplus", "log_sigmoid", "softmax", "log_softmax"),
            *("logsumexp", "logsumexp_of_all"),
        ),
        Need.REAL,
    ),
    imports={"tensorflow": ("tf", "import tensorflow as tf")},
)

_ALONG = "axis=axis, keepdims=keepdims"
_REDUCTION = "input_tensor, axis|reduction_indices, keepdims|keep_dims"

# In `tf.math`, and at the top level of 1.x, of 2.x or of both.
_MATH = {
    **named_alike(
        "sqrt rsqrt reciprocal log log1p exp expm1 abs square negative:neg sin cos tan sinh cosh "
        "tanh asin acos atan asinh acosh atanh sigmoid log_sigmoid sign floor:round ceil:round "
        "round erf:smooth erfc:smooth is_nan is_inf is_finite logical_not:not_ conj:identity "
        "lgamma digamma",
        "x",
    ),
    **named_alike(
        "add subtract:sub multiply:mul divide:div truediv:div pow maximum minimum less:lt "
        "less_equal:le greater:gt greater_equal:ge equal:eq not_equal:ne logical_and:and_ "
        "logical_or:or_",
        "x, y",
    ),
    **named_alike("angle real:smooth imag:smooth", "input"),
    "atan2(y, x)": "atan2(y, x)",
    "squared_difference(x, y)": "square(x - y)",
    "scalar_mul(scalar, x)": "scalar * x",
    "cumsum(x, axis)": "sum(x, pooled=True)",
    "segment_sum unsorted_segment_sum(data, *rest)": "sum(data, pooled=True)",
    "segment_mean(data, *rest)": "mean(data, pooled=True)",
    "add_n(inputs)": "sum(join(inputs))",
    **{
        f"reduce_{name}({_REDUCTION})": f"{name}(input_tensor, {_ALONG})"
        for name in ("sum", "mean", "max", "min", "prod", "any", "all", "logsumexp")
    },
    "count_nonzero(input|input_tensor, axis, keepdims)": f"sum(ne(input, 0), {_ALONG})",
    "argmax argmin(input, *rest)": "indices(input)",
}

_SOFTMAXES = {
    "softmax(logits, axis|dim=-1)": "softmax(logits, axis=axis)",
    "log_softmax(logits, axis|dim=-1)": "log_softmax(logits, axis=axis)",
    "softplus(features)": "softplus(features)",
    "l2_normalize(x, axis|dim, epsilon=1e-12)": "normalize(x, axis=axis, epsilon=epsilon)",
    "top_k(input, k)": "record(values=index(input, indices(input)), indices=indices(input))",
}

_MATH_ONLY = {
    **named_alike("xlogy divide_no_nan multiply_no_nan", "x, y"),
    "erfinv(x)": "erfinv(x)",
    "ndtri(x)": arrays.NORMAL_QUANTILE.format("x"),
    "xlog1py(x, y)": "xlogy(x, 1 + y)",
    "reciprocal_no_nan(x)": "divide_no_nan(1, x)",
    f"reduce_variance({_REDUCTION})": f"var(input_tensor, {_ALONG})",
    f"reduce_std({_REDUCTION})": f"std(input_tensor, {_ALONG})",
    f"reduce_euclidean_norm({_REDUCTION})": (
        f"norm(input_tensor, {_ALONG}, fixed_in='2.22', widens=True)"
    ),
}

_LINALG = {
    "norm(tensor, ord, axis, keepdims|keep_dims)": (
        f"norm(tensor, ord=ord, {_ALONG}, fixed_in='2.22', matrix=True if axis else False)"
    ),
    "matmul(a, b, transpose_a, transpose_b)": (
        "matmul(reshape(a), b) if transpose_a == True else "
        "matmul(a, reshape(b)) if transpose_b == True else matmul(a, b)"
    ),
    "einsum(equation, *inputs)": "einsum(equation, inputs)",
    "global_norm(t_list)": "norm(join(t_list), rewritable=False)",
    "eye(*rest)": "fixed()",
    "trace(x)": "sum(index(x, None))",
    "svd(tensor, full_matrices, compute_uv)": (
        "spectrum(tensor) if compute_uv == False else "
        "(spectrum(tensor), decomposition(tensor), decomposition(tensor))"
    ),
    "diag_part(input)": "index(input, None)",
}

_EIGH = "(spectrum(tensor), decomposition(tensor))"
_LENGTH = "norm(tensor, ord=ord, axis=axis, keepdims=True, fixed_in='2.22', rewritable=False)"
_LINALG_ONLY = {
    "l2_normalize(x, axis|dim, epsilon=1e-12)": "normalize(x, axis=axis, epsilon=epsilon)",
    "set_diag(input, diagonal)": "fill(fixed(), diagonal, input)",
    "cholesky(input)": "factor(input)",
    "logdet(matrix)": "factor(matrix)",
    "slogdet(input)": "(sign(call(input)), factor(input))",
    "qr(input)": "(factor(input), factor(input))",
    "eigh(tensor)": _EIGH,
    "normalize(tensor, ord, axis)": f"(tensor / {_LENGTH}, {_LENGTH})",
    "eigvalsh(tensor)": "spectrum(tensor)",
}

_MOMENTS = "(mean(x, axis=axes, keepdims=keepdims), var(x, axis=axes, keepdims=keepdims))"

_TOP_LEVEL = {
    "div realdiv(x, y)": "x / y",
    "div_no_nan(x, y)": "divide_no_nan(x, y)",
    # One number in 1.x, and one for each sample in 2.x.
    "losses.mean_squared_error(labels|y_true, predictions|y_pred)": (
        "mean(square(labels - predictions), pooled=True)"
    ),
    "self_adjoint_eig(tensor)": _EIGH,
    "complex(real, imag)": "complex(real, imag)",
    "clip_by_value(t, clip_value_min, clip_value_max)": "clip(t, clip_value_min, clip_value_max)",
    "where where_v2(condition, x, y)": "where(condition, x, y) if x else indices(condition)",
    "compat.v1.where(condition, x, y)": (
        "where(condition, x, y, broadcasts=False) if x else indices(condition)"
    ),
    "cond(pred, true_fn, false_fn)": "cond(pred, true_fn, false_fn, ())",
    "boolean_mask(tensor, mask)": "index(tensor, cast(mask, dtype='bool'))",
    "gather gather_nd(params, indices)": "index(params, indices)",
    "split unstack slice(value|input_, *rest)": "index(value, None)",
    "stop_gradient(input)": "detach(input)",
    "identity ensure_shape(input|x, *rest)": "identity(input)",
    "check_numerics debugging.check_numerics(tensor, message)": "identity(tensor)",
    "cast convert_to_tensor(x|value, dtype)": "cast(x, dtype=dtype)",
    "to_float(x)": "cast(x, dtype='float32')",
    "to_double(x)": "cast(x, dtype='float64')",
    "to_int32 to_int64(x)": "cast(x, dtype='int')",
    "constant(value, dtype)": "rebuild(value, dtype=dtype)",
    "Variable(initial_value, trainable, dtype)": (
        "weight(cast(initial_value, dtype=dtype)) if trainable == False "
        "else weight(parameter(cast(initial_value, dtype=dtype)))"
    ),
    "signal.fft signal.fft2d signal.rfft signal.rfft2d(input|input_tensor)": "fourier(input)",
    "signal.stft(signals, frame_length, frame_step, *rest)": "fourier(signals)",
    "image.psnr(a, b, max_val)": (
        "10 * log(square(max_val) / mean(square(a - b), pooled=True), base=10)"
    ),
    "image.adjust_gamma(image, gamma=1, gain=1)": "image ** gamma * gain",
    "compat.v1.nn.moments(x, axes, shift, name, keepdims|keep_dims)": _MOMENTS,
    "placeholder(*rest)": "input()",
    "get_variable(*rest)": "weight(random())",
    "reshape squeeze expand_dims transpose tile broadcast_to repeat "
    "reverse(tensor|input|a, *rest)": "reshape(tensor)",
    "concat stack(values, axis)": "join(values)",
    "zeros zeros_like(shape|input, dtype)": "filled(0, dtype=dtype)",
    "ones ones_like(shape|input, dtype)": "filled(1, dtype=dtype)",
    "fill(dims, value)": "filled(value)",
    "linspace(*rest)": "fixed()",
    "range(*limits)": "counted(limits)",
    "meshgrid(*tensors, indexing)": "join(tensors)",
    "pad(tensor, paddings, mode='CONSTANT', constant_values=0)": (
        "(pad(tensor) if constant_values == 0 else join(tensor, constant_values)) "
        "if mode == 'CONSTANT' else index(tensor, None)"
    ),
    "linalg.band_part linalg.diag(input|diagonal, *rest)": "pad(input)",
    "unique(x)": "record(y=index(x, None), idx=indices(x))",
    "tensordot(a, b, axes)": "matmul(a, b, outer=True)",
    "math.cumprod(x, axis)": "prod(x, pooled=True)",
    "one_hot(indices, depth)": "cast(test(indices), dtype='float32')",
    "sequence_mask(lengths, maxlen, dtype)": "cast(test(lengths), dtype=dtype)",
    "random.normal random.uniform random.truncated_normal random_normal random_uniform "
    "truncated_normal(shape, *rest)": "random()",
    "shape size rank(input)": "size(input)",
    "argsort(values, *rest)": "indices(values)",
    "function(func)": "func if func else call()",
    "GradientTape(persistent, watch_accessed_variables)": "tape()",
    "gradients(ys, xs, *rest, unconnected_gradients)": (
        "symbolic_gradient(ys, xs, zero_filled=unconnected_gradients)"
    ),
}

_NN = {
    **named_alike("sigmoid tanh", "x"),
    "relu(features)": "relu(features)",
    "relu6(features)": "clip(features, 0, 6)",
    "elu leaky_relu gelu silu swish(features, *rest)": "smooth(features)",
    "avg_pool(input|value, *rest)": "mean(input, pooled=True)",
    "sparse_softmax_cross_entropy_with_logits(labels, logits)": (
        "-index(log_softmax(logits, axis=-1), indices(labels))"
    ),
    "sigmoid_cross_entropy_with_logits(labels, logits)": (
        arrays.BINARY_CROSS_ENTROPY.format("logits", "labels")
    ),
    "dropout(x, *rest)": "blend(x)",
    "l2_loss(t)": "sum(square(t)) / 2",
    "moments(x, axes, shift, keepdims|keep_dims)": _MOMENTS,
}

_NUMPY = {
    **{name: row for name, row in arrays.ELEMENTWISE.items() if not name.startswith("negative")},
    "maximum(x1, x2)": "relu(x1) if x2 == 0 else maximum(x1, x2)",
    "hypot(x1, x2)": "hypot(x1, x2, fixed_in='2.22')",
    "finfo(dtype)": "finfo()",
}

_ASSERTIONS = {
    **{
        f"assert_{name}(x, *rest)": f"assertion({test}(x, 0))"
        for name, test in (("positive", "gt"), ("negative", "lt"), ("non_negative", "ge"))
    },
    **{
        f"assert_{name}(x, y, *rest)": f"assertion({test}(x, y))"
        for name, test in (
            *(("greater", "gt"), ("greater_equal", "ge"), ("none_equal", "ne")),
            *(("less", "lt"), ("less_equal", "le")),
        )
    },
    "Assert(condition, *rest)": "assertion(condition)",
}

_TAPE_GRADIENT = "tape_gradient(target, sources, tape, zero_filled=unconnected_gradients)"
TAPE_METHODS = {
    "watch(tape, tensor)": "watch(tape, tensor)",
    "stop_recording(tape)": "grad_mode(False)",
    "gradient(tape, target, sources, output_gradients, unconnected_gradients)": _TAPE_GRADIENT,
    "jacobian batch_jacobian(tape, target, sources|source, unconnected_gradients)": _TAPE_GRADIENT,
}

ROWS = [
    *expand(TENSORFLOW, "tensorflow tensorflow.math", _MATH),
    *expand(TENSORFLOW, "tensorflow.math tensorflow.nn", _SOFTMAXES),
    *expand(TENSORFLOW, "tensorflow.math", _MATH_ONLY),
    *expand(TENSORFLOW, "tensorflow tensorflow.linalg", _LINALG),
    *expand(TENSORFLOW, "tensorflow.linalg", _LINALG_ONLY),
    *expand(TENSORFLOW, "tensorflow", _TOP_LEVEL),
    *expand(TENSORFLOW, "tensorflow.nn", _NN),
    *expand(TENSORFLOW, "tensorflow tensorflow.debugging", _ASSERTIONS),
    *expand(TENSORFLOW, "tensorflow.experimental.numpy", _NUMPY),
]

IN_VERSION_1 = {f"tensorflow.{it}": f"tensorflow.compat.v1.{it}" for it in ("where", "nn.moments")}
"""The functions that mean another one in a file that imports TensorFlow 1's interface."""
