"""JAX, and the libraries built on it."""

import math

from gradlint.frameworks import arrays
from gradlint.frameworks.needs import Need
from gradlint.frameworks.table import Framework, expand, named_alike
from gradlint.ops import Op

JAX = Framework(
    name="jax",
    title="JAX",
    finite=frozenset({Op.HYPOT}),
    relu_stops_nan=True,
    has_weak_scalars=True,
    adds_booleans=True,
    records_history=False,
    orders_complex=True,
    folds_constants="`jax.jit`",
    tensor_types=("jax.Array", "jax.numpy.ndarray", "jaxtyping.Array"),
    templates={
        "floor": "jax.numpy.maximum(x, low)",
        "clip": "jax.numpy.clip(x, low, high)",
        "where": "jax.numpy.where(keep, x, fill)",
        "not": "jax.numpy.logical_not(x)",
        "differs": "x != point",
        "floating": "x * 1.0",
        "fill_but_nan": "jax.numpy.clip(x, fill, fill)",
        "exp": "jax.numpy.exp(x)",
        "sqrt": "jax.numpy.sqrt(x)",
        "square": "jax.numpy.square(x)",
        "abs": "jax.numpy.abs(x)",
        "norm": "jax.numpy.linalg.norm(x, ord=ord, axis=axis, keepdims=keepdims)",
        "shaped": "jax.numpy.reshape(x, y.shape)",
        "sum": "jax.numpy.sum(x, axis=axis, keepdims=keepdims)",
        "var": "jax.numpy.var(x, axis=axis, ddof=ddof, keepdims=keepdims)",
        "mean_or_zero": "x.mean() if x.size else x.sum()",
        "is_nan": "jax.numpy.isnan(x)",
        "is_finite": "jax.numpy.isfinite(x)",
        "softplus": "jax.nn.softplus(x)",
        "sigmoid": "jax.nn.sigmoid(x)",
        "log_sigmoid": "jax.nn.log_sigmoid(x)",
        "softmax": "jax.nn.softmax(x, axis=axis)",
        "softmax_of_all": "jax.nn.softmax(x, axis=None)",
        "log_softmax": "jax.nn.log_softmax(x, axis=axis)",
        "logsumexp": "jax.nn.logsumexp(x, axis=axis, keepdims=keepdims)",
        "logsumexp_of_all": "jax.nn.logsumexp(x, keepdims=keepdims)",
        "logaddexp": "jax.numpy.logaddexp(x, y)",
    },
    needs={
        **dict.fromkeys(("floor", "clip"), Need.REAL),
        # `sigmoid` refuses integers, and the others are wrong for unsigned ones.
        **dict.fromkeys(("sigmoid", "log_sigmoid"), Need.FLOATING),
        **dict.fromkeys(("softmax", "softmax_of_all", "log_softmax"), Need.FLOATING),
    },
    imports={"jax": ("jax", "import jax"), "jax.numpy": ("jnp", "import jax.numpy as jnp")},
)

_ALONG = "axis=axis, keepdims=keepdims"

_NUMPY = {
    **arrays.ELEMENTWISE,
    **arrays.STRUCTURE,
    **arrays.UNIQUE,
    **arrays.REDUCTIONS,
    **named_alike(
        "asin acos atan asinh acosh atanh fabs:abs conj:identity real:smooth imag:smooth", "x|val"
    ),
    **named_alike("pow float_power:pow atan2 hypot", "x1, x2"),
    # On a tie these choose the second operand.
    "fmax(x1, x2)": "maximum(x1, x2, flat_on_bounds=True) if is_operand(x1) else maximum(x1, x2)",
    "fmin(x1, x2)": "minimum(x1, x2, flat_on_bounds=True) if is_operand(x1) else minimum(x1, x2)",
    "cov(m)": arrays.COVARIANCE.format("m"),
    "corrcoef(x)": arrays.CORRELATION.format("x"),
    "median(a, *rest)": "quantile(a)",
    "quantile percentile(a, q, *rest)": "quantile(a)",
    "ptp(a, axis, out, keepdims)": f"max(a, {_ALONG}) - min(a, {_ALONG})",
    "fft.fft fft.rfft fft.fft2 fft.rfft2 fft.fftn fft.rfftn(a, *rest)": "fourier(a)",
    "linalg.cholesky(a)": "factor(a)",
    "linalg.slogdet(a)": "record(sign=sign(call(a)), logabsdet=factor(a))",
    "linalg.qr(a)": "record(Q=factor(a), R=factor(a))",
    "cbrt(x)": "sign(x) * abs(x) ** (1 / 3)",
    "asarray astype(a|x, dtype)": "cast(a, dtype=dtype)",
    "atleast_1d atleast_2d(a)": "reshape(a)",
    "vecdot(x1, x2, axis=-1)": "sum(x1 * x2, axis=axis)",
    "nan_to_num(x, copy, nan, posinf, neginf)": "nan_to_num(x)",
    "nansum(a, axis, dtype, out, keepdims)": f"sum(nan_to_num(a), {_ALONG})",
    "nanmean(a, axis, dtype, out, keepdims)": f"mean(nan_to_num(a), {_ALONG}, pooled=True)",
    **{
        f"nan{name}(a, axis, dtype, out, ddof, keepdims)": (
            f"{name}(nan_to_num(a), {_ALONG}, ddof=ddof, rewritable=False)"
        )
        for name in ("std", "var")
    },
    "average(a, axis, weights, returned, keepdims)": (f"call(a) if weights else mean(a, {_ALONG})"),
    "sort(a, *rest)": "index(a, indices(a))",
    "concat(arrays, axis)": "join(arrays)",
    "fill_diagonal(a, val, wrap, *rest, inplace)": "fill(fixed(), val, a)",
    "array_equal(a1, a2)": "all(eq(a1, a2))",
    "allclose(a, b)": "all(is_close(a, b))",
    "select(condlist, choicelist, default=0)": "select(condlist, choicelist, default)",
    "piecewise(x, condlist, funclist)": "piecewise(x, condlist, funclist)",
    "finfo(dtype)": "finfo()",
    "fft.fftfreq fft.rfftfreq(n, d)": "pad(fixed()) / d if d else pad(fixed())",
    "linalg.norm(x, ord, axis, keepdims)": f"norm(x, ord=ord, {_ALONG}, matrix=True)",
    "linalg.vector_norm(x, axis, keepdims, ord)": f"norm(x, ord=ord, {_ALONG})",
    "linalg.matrix_norm(x, keepdims, ord)": (
        "norm(x, ord=ord, keepdims=keepdims, matrix=True, rewritable=False)"
    ),
    "linalg.svd(a, full_matrices, compute_uv)": (
        "spectrum(a) if compute_uv == False else "
        "record(U=decomposition(a), S=spectrum(a), Vh=decomposition(a))"
    ),
    "linalg.svdvals linalg.eigvalsh(a|x)": "spectrum(a)",
    "linalg.eigh(a, UPLO)": "record(eigenvalues=spectrum(a), eigenvectors=decomposition(a))",
}

_LAX = {
    **named_alike(
        "sqrt rsqrt reciprocal log log1p exp expm1 abs square neg sin cos tan sinh cosh tanh asin "
        "acos atan asinh acosh atanh sign logistic:sigmoid erf:smooth stop_gradient:detach "
        "is_finite erf_inv:erfinv lgamma digamma",
        "x",
    ),
    **named_alike(
        "add sub mul div pow integer_pow:pow max:maximum min:minimum atan2 complex lt le gt ge "
        "eq ne",
        "x, y",
    ),
    "cbrt(x)": _NUMPY["cbrt(x)"],
    "clamp(min, x, max)": "clip(x, min, max, flat_on_bounds=True)",
    "convert_element_type(operand, new_dtype)": "cast(operand, dtype=new_dtype)",
    "reshape transpose squeeze expand_dims(operand|array, *rest)": "reshape(operand)",
    "full_like(x, fill_value)": "filled(fill_value)",
    "top_k(operand, k)": "(index(operand, indices(operand)), indices(operand))",
    "psum pmean(x, axis_name)": "blend(x)",
    "select(pred, on_true, on_false)": "where(pred, on_true, on_false)",
    "cond(pred, true_fun, false_fun, *operands)": "cond(pred, true_fun, false_fun, operands)",
}

_ACTIVATIONS = {
    **named_alike("sigmoid log_sigmoid softplus relu tanh", "x"),
    "relu6(x)": "clip(x, 0, 6, flat_on_bounds=True)",
    "hard_tanh(x)": "clip(x, -1, 1)",
    "gelu silu swish elu leaky_relu(x, *rest)": "smooth(x)",
    "softmax(x, axis=-1, where)": "softmax(x, axis=axis, where=where)",
    "log_softmax(x, axis=-1, where)": "log_softmax(x, axis=axis, where=where)",
    "logsumexp(a, axis, b, keepdims)": f"call(a, b) if b else logsumexp(a, {_ALONG})",
    "one_hot(x, num_classes)": "cast(test(x), dtype='float32')",
}

_SPECIAL = {
    **named_alike("expit:sigmoid erf:smooth erfc:smooth erfinv gammaln:lgamma digamma", "x"),
    "ndtri(p)": f"erfinv(2 * p - 1, finite=True) * {2**0.5}",
    "xlogy(x, y)": "xlogy(x, y)",
    "xlog1py(x, y)": "xlogy(x, 1 + y)",
    "entr(x)": "-xlogy(x, x)",
    "logit(x)": "log(x / (1 - x))",
    "softmax(x, axis)": "softmax(x, axis=axis) if axis else softmax(x, axis=None)",
    "log_softmax(x, axis)": "log_softmax(x, axis=axis) if axis else log_softmax(x, axis=None)",
    "logsumexp(a, axis, b, keepdims)": f"call(a, b) if b else logsumexp(a, {_ALONG})",
}

_TOP_LEVEL = {
    **arrays.transforms("grad jacrev jacobian", "value_and_grad", "jacfwd"),
    "hessian(fun, *rest)": "differentiated(differentiated(fun))",
    "vjp(fun, *primals)": "apply(differentiated(fun, with_value=True), primals)",
    "linearize(fun, *primals)": arrays.FORWARD_MODE.format("fun", "primals"),
    "jvp(fun, primals, tangents)": arrays.FORWARD_MODE.format("fun", "primals"),
    "experimental.checkify.check(pred, *rest)": "assertion(pred)",
    "ops.segment_sum(data, segment_ids, num_segments)": "sum(data, pooled=True)",
    "scipy.linalg.svd(a, full_matrices, compute_uv)": (
        "spectrum(a) if compute_uv == False else (decomposition(a), spectrum(a), decomposition(a))"
    ),
    "scipy.linalg.eigh(a, b, lower, eigvals_only)": (
        "spectrum(a) if eigvals_only == True else (spectrum(a), decomposition(a))"
    ),
    "scipy.linalg.cholesky(a, lower)": "factor(a)",
    "scipy.linalg.cho_factor(a, lower)": "(factor(a), lower if lower else False)",
    "scipy.stats.norm.logpdf(x, loc=0, scale=1)": (
        f"-square(x - loc) / square(scale) / 2 - log(scale) - {math.log(math.tau) / 2}"
    ),
    "scipy.stats.multivariate_normal.logpdf(x, mean, cov)": "call(x, mean, factor(cov))",
    "jit checkpoint remat(fun, *rest)": "fun",
    "vmap pmap(fun, *rest)": "mapped(fun)",
    "tree.map tree_util.tree_map(f, *trees)": "apply(f, trees)",
    "tree.leaves tree_util.tree_leaves(tree)": "tree",
    "random.normal random.uniform random.truncated_normal random.bernoulli random.randint "
    "random.exponential random.gumbel random.rademacher(key, *rest)": "random()",
}

_OPTAX_LOSSES = {
    "squared_error(predictions, targets)": (
        "square(predictions - targets) if targets else square(predictions)"
    ),
    "l2_loss(predictions, targets)": (
        "0.5 * square(predictions - targets) if targets else 0.5 * square(predictions)"
    ),
    "huber_loss(predictions, targets, delta=1.0)": (
        f"{arrays.HUBER.format('predictions - targets', 'delta')} if targets else call(predictions)"
    ),
    "softmax_cross_entropy_with_integer_labels(logits, labels)": (
        "-index(log_softmax(logits, axis=-1), indices(labels))"
    ),
    "kl_divergence(log_predictions, targets)": "sum(kl(log_predictions, targets), axis=-1)",
    "sigmoid_binary_cross_entropy(logits, labels)": (
        arrays.BINARY_CROSS_ENTROPY.format("logits", "labels")
    ),
    "cosine_similarity(predictions, targets, epsilon=0.0)": (
        "cosine(predictions, targets, epsilon=epsilon)"
    ),
    "cosine_distance(predictions, targets, epsilon=0.0)": (
        "1 - cosine(predictions, targets, epsilon=epsilon)"
    ),
}

_OPTAX = {
    "global_norm(updates)": "norm(join(updates), rewritable=False)",
    "tree.norm tree_utils.tree_norm(tree, ord, squared)": (
        "call(tree) if squared else norm(join(tree), ord=ord, rewritable=False)"
    ),
    "safe_norm(x, min_norm, ord, axis, keepdims)": (
        f"maximum(norm(x, ord=ord, {_ALONG}, finite=True), min_norm)"
    ),
}

_CHEX = {
    "assert_scalar_positive(x)": "assertion(gt(x, 0))",
    "assert_scalar_non_negative(x)": "assertion(ge(x, 0))",
    "assert_scalar_negative(x)": "assertion(lt(x, 0))",
    "assert_scalar_in(x, min_, max_)": "assertion(and_(ge(x, min_), le(x, max_)))",
}

ROWS = [
    *expand(JAX, "jax", _TOP_LEVEL),
    *expand(JAX, "jax.numpy", _NUMPY),
    *expand(JAX, "jax.lax", _LAX),
    *expand(JAX, "jax.nn flax.linen flax.nnx", _ACTIVATIONS),
    *expand(JAX, "jax.scipy.special", _SPECIAL),
    *expand(JAX, "optax optax.losses", _OPTAX_LOSSES),
    *expand(JAX, "optax", _OPTAX),
    *expand(JAX, "flax.nnx", arrays.transforms("grad", "value_and_grad")),
    *expand(JAX, "equinox", arrays.transforms("filter_grad", "filter_value_and_grad")),
    *expand(JAX, "", {"flax.nnx.jit equinox.filter_jit equinox.filter_vmap(fun, *rest)": "fun"}),
    *expand(JAX, "chex", _CHEX),
    *expand(
        JAX,
        "",
        {"flax.nnx.Linear(*rest)": f"lambda x: {arrays.DENSE.format('x')}"},
    ),
    *expand(JAX, "flax.nnx", {"Param(value)": "weight(value)"}),
    *expand(JAX, "flax.linen flax.nnx", {"avg_pool(inputs, *rest)": "mean(inputs, pooled=True)"}),
]
