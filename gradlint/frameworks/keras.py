"""Keras: `keras.ops`, which may run on any backend, and the older `keras.backend` on TensorFlow."""

from dataclasses import replace

from gradlint.frameworks import arrays
from gradlint.frameworks.needs import NOTHING, Need
from gradlint.frameworks.table import Framework, expand, named_alike
from gradlint.frameworks.tensorflow import TENSORFLOW
from gradlint.frameworks.torch import TORCH
from gradlint.ops import Op

# The backend is not known, so an operation counts as singular if it is on any of the three.
KERAS = Framework(
    name="keras",
    title="Keras",
    finite=frozenset({Op.NORMALIZE, Op.COSINE}),
    finite_somewhere=frozenset({Op.HYPOT, Op.ATAN2, Op.STD}),
    finite_normalize_orders=(None, 1, 2),
    needs_full_fillers=True,  # on PyTorch, `where` makes float32 of float64 and a number
    has_mutable_tensors=True,
    orders_complex=True,
    folds_constants="the JAX and TensorFlow backends' compilers",
    templates={
        "floor": "keras.ops.maximum(x, low)",
        "clip": "keras.ops.clip(x, low, high)",
        "where": "keras.ops.where(keep, x, fill)",
        "not": "keras.ops.logical_not(x)",
        "differs": "keras.ops.not_equal(x, point)",
        "is_tensor": "keras.ops.is_tensor(x) or isinstance(x, keras.KerasTensor)",
        "copy": "keras.ops.copy(x)",
        "floating": "keras.ops.divide(x, 1)",
        "fill_but_nan": "keras.ops.stop_gradient(keras.ops.clip(keras.ops.array(x), fill, fill))",
        "exp": "keras.ops.exp(x)",
        "sqrt": "keras.ops.sqrt(x)",
        "square": "keras.ops.square(x)",
        "abs": "keras.ops.abs(x)",
        "one": "keras.ops.ones_like(x)",
        "zero": "keras.ops.zeros_like(x)",
        "norm": "keras.ops.norm(x, ord=ord, axis=axis, keepdims=keepdims)",
        "hypot": "keras.ops.hypot(x, y)",
        "shaped": "keras.ops.reshape(x, keras.ops.shape(y))",
        "sum": "keras.ops.sum(x, axis=axis, keepdims=keepdims)",
        "var": "keras.ops.var(x, axis=axis, keepdims=keepdims)",
        "is_nan": "keras.ops.isnan(x)",
        "is_finite": "keras.ops.isfinite(x)",
        "softplus": "keras.ops.softplus(x)",
        "sigmoid": "keras.ops.sigmoid(x)",
        "log_sigmoid": "keras.ops.log_sigmoid(x)",
        "softmax": "keras.ops.softmax(x, axis=axis)",
        "log_softmax": "keras.ops.log_softmax(x, axis=axis)",
        "logsumexp": "keras.ops.logsumexp(x, axis=axis, keepdims=keepdims)",
        "logsumexp_of_all": "keras.ops.logsumexp(x, keepdims=keepdims)",
    },
    needs={
        name: (need & ~Need.FLOATING if name.endswith("softmax") else need)
        | TENSORFLOW.needs.get(name, NOTHING)
        for name, need in TORCH.needs.items()
    },
    imports={"keras": ("keras", "import keras"), "keras.ops": ("ops", "from keras import ops")},
)

KERAS_BACKEND = replace(
    TENSORFLOW,
    templates={
        "floor": "keras.backend.maximum(x, low)",
        "clip": "keras.backend.clip(x, low, high)",
        # `switch` is a `cond` for a scalar, whose other side gets a gradient of None and not 0.
        **{
            name: TENSORFLOW.templates[name]
            for name in ("where", "broadcasting_where", "is_tensor", "like", "fill_but_nan")
        },
        "switch": "keras.backend.switch(keep, x, fill)",
        "one": "keras.backend.ones_like(x)",
        "zero": "keras.backend.zeros_like(x)",
        "not": "~x",
        "differs": "keras.backend.not_equal(x, point)",
        "sqrt": "keras.backend.sqrt(x)",
        "square": "keras.backend.square(x)",
        "var": "keras.backend.var(x, axis=axis, keepdims=keepdims)",
        "softplus": "keras.backend.softplus(x)",
        "sigmoid": "keras.backend.sigmoid(x)",
        "log_sigmoid": "-keras.backend.softplus(-x)",
        "softmax": TENSORFLOW.templates["softmax"],
        "log_softmax": "tensorflow.nn.log_softmax(x, axis=axis)",
        "logsumexp": TENSORFLOW.templates["logsumexp"],
        "logsumexp_of_all": TENSORFLOW.templates["logsumexp_of_all"],
        "exp": "keras.backend.exp(x)",
    },
    imports={**TENSORFLOW.imports, "keras.backend": ("K", "from {package} import backend as K")},
)

_ALONG = "axis=axis, keepdims=keepdims"
_REDUCTIONS = {
    f"{name}(x, axis, keepdims)": f"{name}(x, {_ALONG})"
    for name in ("sum", "mean", "max", "min", "prod", "var", "std", "any", "all")
}
_ACTIVATIONS = {
    **named_alike("sigmoid softplus tanh", "x"),
    "relu(x, alpha|negative_slope)": "smooth(x) if alpha else relu(x)",
    "elu(x, *rest)": "smooth(x)",
    "softmax(x, axis=-1)": "softmax(x, axis=axis)",
}

_OPS = {
    **arrays.ELEMENTWISE,
    **arrays.STRUCTURE,
    **_REDUCTIONS,
    **_ACTIVATIONS,
    **named_alike("rsqrt log_sigmoid erf:smooth erfinv nan_to_num", "x"),
    **named_alike("divide_no_nan hypot", "x1, x2"),
    "amax(x, axis, keepdims)": f"max(x, {_ALONG})",
    "amin(x, axis, keepdims)": f"min(x, {_ALONG})",
    "relu6(x)": "clip(x, 0, 6)",
    "segment_sum(data, *rest)": "sum(data, pooled=True)",
    "average_pool(inputs, *rest)": "mean(inputs, pooled=True)",
    "log_softmax(x, axis=-1)": "log_softmax(x, axis=axis)",
    "logsumexp(x, axis, keepdims)": f"logsumexp(x, {_ALONG})",
    "norm(x, ord, axis, keepdims)": f"norm(x, ord=ord, {_ALONG}, matrix=True)",
    "normalize(x, axis=-1, order, epsilon)": "normalize(x, axis=axis, ord=order)",
    "moments(x, axes, keepdims)": (
        "(mean(x, axis=axes, keepdims=keepdims), var(x, axis=axes, keepdims=keepdims))"
    ),
    "cdist(x, y)": "distance(x, y)",
    "cholesky logdet(x)": "factor(x)",
    "slogdet(x)": "(sign(call(x)), factor(x))",
    "median(x, *rest)": "quantile(x)",
    "quantile(x, q, *rest)": "quantile(x)",
    "cast convert_to_tensor(x, dtype)": "cast(x, dtype=dtype)",
    "convert_to_numpy(x)": "to_array(x)",
    "stop_gradient(variable)": "detach(variable)",
    "one_hot(x, num_classes)": "cast(test(x), dtype='float32')",
    "select(condlist, choicelist, default=0)": "select(condlist, choicelist, default)",
    "cond(pred, true_fn, false_fn)": "cond(pred, true_fn, false_fn, ())",
    "svd(x, full_matrices, compute_uv)": (
        "spectrum(x) if compute_uv == False else (decomposition(x), spectrum(x), decomposition(x))"
    ),
    "eigh(x)": "(spectrum(x), decomposition(x))",
}

_BACKEND = {
    **_REDUCTIONS,
    **_ACTIVATIONS,
    **named_alike("sqrt log exp abs square sin cos sign round shape:size int_shape:size", "x"),
    **named_alike(
        "maximum minimum less:lt less_equal:le greater:gt greater_equal:ge equal:eq not_equal:ne",
        "x, y",
    ),
    "pow(x, a)": "x ** a",
    "clip(x, min_value, max_value)": "clip(x, min_value, max_value)",
    "switch(condition, then_expression, else_expression)": (
        "switch(condition, then_expression, else_expression)"
    ),
    "l2_normalize(x, axis)": "normalize(x, axis=axis)",
    "cumsum(x, axis)": "sum(x, pooled=True)",
    "gather(reference, indices)": "index(reference, indices)",
    "dot(x, y)": "matmul(x, y)",
    "batch_dot(x, y, axes)": "dot(x, y)",
    "cast(x, dtype)": "cast(x, dtype=dtype)",
    "cast_to_floatx(x)": "cast(x)",
    "constant(value, dtype)": "rebuild(value, dtype=dtype)",
    "variable(value, dtype)": "weight(cast(value, dtype=dtype))",
    "zeros zeros_like(shape|x, dtype)": "filled(0, dtype=dtype)",
    "ones ones_like(shape|x, dtype)": "filled(1, dtype=dtype)",
    "reshape squeeze expand_dims transpose permute_dimensions flatten batch_flatten tile "
    "repeat_elements(x, *rest)": "reshape(x)",
    "concatenate stack(tensors|x, axis)": "join(tensors)",
    "argmax argmin(x, axis)": "indices(x)",
    "random_normal random_uniform(shape, *rest)": "random()",
    "stop_gradient(variables)": "detach(variables)",
    "eval get_value(x)": "to_array(x)",
    "gradients(loss, variables)": "symbolic_gradient(loss, variables)",
}

_SQUARED_ERROR = "mean(square(y_true - y_pred), axis=-1)"
_ABSOLUTE_ERROR = "mean(abs(y_true - y_pred), axis=-1)"
_FOCAL = (
    "mean((1 - ({0} * y_true + (1 - {0}) * (1 - y_true))) ** gamma * call(y_pred), pooled=True)"
)
_LOSSES = {
    "mean_squared_error mse MSE(y_true, y_pred)": _SQUARED_ERROR,
    "mean_absolute_error mae MAE(y_true, y_pred)": _ABSOLUTE_ERROR,
    "huber(y_true, y_pred, delta=1.0)": (
        f"mean({arrays.HUBER.format('y_true - y_pred', 'delta')}, axis=-1)"
    ),
    "binary_focal_crossentropy(y_true, y_pred, apply_class_balancing, alpha, gamma=2.0, "
    "from_logits)": f"{_FOCAL.format('sigmoid(y_pred)')} if from_logits == True else "
    + _FOCAL.format("y_pred"),
    "cosine_similarity(y_true, y_pred, axis)": "-cosine(y_true, y_pred)",
    "MeanSquaredError(*rest)": f"lambda y_true, y_pred: mean({_SQUARED_ERROR})",
    "MeanAbsoluteError(*rest)": f"lambda y_true, y_pred: mean({_ABSOLUTE_ERROR})",
}

_ACTIVATED = (
    "softmax({0}, axis=-1) if activation == 'softmax' else "
    "sigmoid({0}) if activation == 'sigmoid' else tanh({0}) if activation == 'tanh' else "
    "relu({0}) if activation == 'relu' else softplus({0}) if activation == 'softplus' else {1}"
)
_DENSE = arrays.DENSE.format("inputs")
_DENSE_LAYER = "lambda inputs: " + _ACTIVATED.format(
    _DENSE, f"smooth({_DENSE}) if activation else {_DENSE}"
)
_TOP_LEVEL = {
    "backend.epsilon config.epsilon()": "1e-7",
    "random.normal random.uniform random.truncated_normal(shape, *rest)": "random()",
    "layers.Softmax(axis=-1)": "lambda inputs: softmax(inputs, axis=axis)",
    "layers.Activation(activation)": (
        f"lambda inputs: {_ACTIVATED.format('inputs', 'smooth(inputs)')}"
    ),
    "layers.Dense(units, activation)": _DENSE_LAYER,
    "layers.Conv1D layers.Conv2D layers.Conv3D(filters, *rest, activation)": _DENSE_LAYER,
    "layers.Dropout(*rest)": "lambda inputs: blend(inputs)",
    "metrics.mean_squared_error metrics.mse(y_true, y_pred)": _SQUARED_ERROR,
    "layers.Lambda(function)": "function",
    "utils.multi_gpu_model utils.training_utils.multi_gpu_model "
    "utils.multi_gpu_utils.multi_gpu_model(model, *rest)": "replicate(model)",
}

REPLICA_METHODS = {"compile(model, optimizer, loss)": "compile_losses(model, loss)"}

ROWS = [
    *expand(KERAS, "keras.ops", _OPS),
    *expand(KERAS_BACKEND, "keras.backend", _BACKEND),
    *expand(KERAS, "keras.activations", _ACTIVATIONS),
    *expand(KERAS, "keras.losses", _LOSSES),
    *expand(KERAS, "keras", _TOP_LEVEL),
]
