"""The NumPy interface, which `jax.numpy`, `keras.ops` and TensorFlow's NumPy all copy."""

import math

from gradlint.frameworks.table import Framework, named_alike

NAMESPACE = "__array_namespace__"
"""Stands for the module `xp` of code that is written for any library's arrays."""
NAMESPACE_GETTERS = frozenset({NAMESPACE, "array_namespace", "get_namespace"})
# The library is not known, so all that is singular on paper counts, and no fix can name it.
ANY_LIBRARY = Framework(
    name="array-api", title="an array library", templates={"floating": "x * 1.0"}
)

_ALONG = "axis=axis, keepdims=keepdims"

# Formulas that several frameworks share.
LOGADDEXP = "maximum({0}, {1}) + softplus(-abs({0} - {1}))"
HUBER = "square(clip({0}, -{1}, {1})) / 2 + {1} * abs({0} - clip({0}, -{1}, {1}))"

BINARY_CROSS_ENTROPY = "-(log_sigmoid({0}) * {1} + log_sigmoid(-{0}) * (1 - {1}))"
FORWARD_MODE = "apply(differentiated({0}, with_value=True, forward=True), {1})"
DENSE = "call({0}, weight(random()))"
COVARIANCE = "matmul(call({0}), reshape(call({0})), outer=True)"
CORRELATION = "call({0}) / var({0}, axis=-1)"
NORMAL_QUANTILE = f"erfinv(2 * {{0}} - 1) * {math.sqrt(2)}"


def transforms(gradients: str, with_values: str, forward: str = "") -> dict[str, str]:
    """Return rows for functions like `jax.grad`, `jax.value_and_grad` and `jax.jacfwd`."""
    signature = "(fun|f|func, argnums, *rest, has_aux)"
    kinds = {gradients: "", with_values: ", with_value=True", forward: ", forward=True"}
    formula = "differentiated(fun, has_aux=has_aux{})"
    return {names + signature: formula.format(how) for names, how in kinds.items() if names}


ELEMENTWISE = {
    **named_alike(
        "sqrt reciprocal log log1p exp expm1 abs absolute:abs square negative:neg sin cos tan "
        "sinh cosh tanh arcsin:asin arccos:acos arctan:atan arcsinh:asinh arccosh:acosh "
        "arctanh:atanh sign floor:round ceil:round isnan:is_nan isinf:is_inf "
        "isfinite:is_finite logical_not:not_",
        "x",
    ),
    **named_alike(
        "add subtract:sub multiply:mul divide:div true_divide:div power:pow maximum minimum "
        "arctan2:atan2 less:lt less_equal:le greater:gt greater_equal:ge equal:eq not_equal:ne "
        "logical_and:and_ logical_or:or_",
        "x1, x2",
    ),
    "copy(a|x)": "identity(a)",
    "isclose(a|x1, b|x2)": "is_close(a, b)",
    "matmul(a|x1, b|x2)": "matmul(a, b)",
    "log2(x)": "log(x, base=2)",
    "log10(x)": "log(x, base=10)",
    "exp2(x)": "2 ** x",
    "deg2rad(x)": f"x * {math.pi / 180}",
    "logaddexp(x1, x2)": LOGADDEXP.format("x1", "x2"),
    "angle(z|x)": "angle(z)",
    "clip(x|a|arr, min|a_min|x_min, max|a_max|x_max)": "clip(x, min, max)",
    "where(condition, x|x1, y|x2)": "where(condition, x, y) if x else indices(condition)",
}

STRUCTURE = {
    "reshape squeeze expand_dims transpose swapaxes moveaxis broadcast_to tile repeat ravel flip "
    "roll(a|x|A|m|array, *rest)": "reshape(a)",
    "take take_along_axis(a|x|arr, indices, axis)": "index(a, indices)",
    "split diagonal(a|x|ary, *rest)": "index(a, None)",
    "concatenate stack hstack vstack(arrays|x|xs|tup, axis)": "join(arrays)",
    "argmax argmin argsort nonzero(a|x, *rest)": "indices(a)",
    "append(arr|x1, values|x2, axis)": "join(arr, values)",
    "round(a|x, decimals)": "round(a)",
    "cumsum(a|x, axis)": "sum(a, pooled=True)",
    "trace(a|x, *rest)": "sum(index(a, None))",
    "count_nonzero(a|x, axis)": "sum(ne(a, 0), axis=axis)",
    "dot vdot inner(a|x1, b|x2)": "dot(a, b)",
    "einsum(subscripts, *operands)": "einsum(subscripts, operands)",
    "array(object|x, dtype)": "cast(object, dtype=dtype)",
    "zeros zeros_like(shape|a|x, dtype)": "filled(0, dtype=dtype)",
    "ones ones_like(shape|a|x, dtype)": "filled(1, dtype=dtype)",
    "full full_like(shape|a|x, fill_value, dtype)": "filled(fill_value, dtype=dtype)",
    "linspace logspace eye identity tri(*rest)": "fixed()",
    "arange(*limits)": "counted(limits)",
    "meshgrid(*arrays, indexing)": "join(arrays)",
    "triu tril diag(m|x|v, k)": "pad(m)",
    "pad(array|x, pad_width, mode='constant', *rest, constant_values=0)": (
        "(pad(array) if constant_values == 0 else join(array, constant_values)) "
        "if mode == 'constant' else call(array)"
    ),
    "cumprod(a|x, axis)": "prod(a, pooled=True)",
    "tensordot(a|x1, b|x2, axes)": "matmul(a, b, outer=True)",
    "searchsorted(a|sorted_sequence, v|values, *rest)": "indices(v)",
    "shape size ndim(a|x)": "size(a)",
}

UNIQUE = {
    "unique(ar, return_index, return_inverse, return_counts, axis)": (
        "call(ar) if return_index else call(ar) if return_inverse else "
        "(index(ar, None), indices(ar)) if return_counts else index(ar, None)"
    )
}

_EXTREME = "a, axis, out, keepdims, initial, where"
_REDUCING_METHODS = {
    **{
        f"{name}(a, axis, dtype, out, keepdims, initial, where)": (
            f"{name}(fill(where, a, {neutral}) if where else a, {_ALONG}, where=where)"
        )
        for name, neutral in (("sum", 0), ("prod", 1))
    },
    "mean(a, axis, dtype, out, keepdims, where)": (
        f"mean(fill(where, a, 0) if where else a, {_ALONG}, where=where)"
    ),
    f"max({_EXTREME})": f"max(a, {_ALONG}, where=where)",
    f"min({_EXTREME})": f"min(a, {_ALONG}, where=where)",
    "var(a, axis, dtype, out, ddof, keepdims)": f"var(a, {_ALONG}, ddof=ddof)",
    "std(a, axis, dtype, out, ddof, keepdims)": f"std(a, {_ALONG}, ddof=ddof)",
    "any(a, axis, out, keepdims)": f"any(a, {_ALONG})",
    "all(a, axis, out, keepdims)": f"all(a, {_ALONG})",
}

REDUCTIONS = {
    **_REDUCING_METHODS,
    f"amax({_EXTREME})": _REDUCING_METHODS[f"max({_EXTREME})"],
    f"amin({_EXTREME})": _REDUCING_METHODS[f"min({_EXTREME})"],
}

# Methods that arrays of every kind have, so that they say nothing of the framework.
METHODS = {
    **_REDUCING_METHODS,
    "clip(a, min, max)": "clip(a, min, max)",
    "astype(a, dtype)": "cast(a, dtype=dtype)",
    "reshape squeeze transpose swapaxes flatten ravel repeat(a, *rest)": "reshape(a)",
    "argmax argmin argsort nonzero(a, *rest)": "indices(a)",
    "dot(a, b)": "dot(a, b)",
    "conj conjugate(a)": "identity(a)",
    "item(a)": "to_number(a, of_tensor=True)",
    "tolist(a)": "to_number(a)",
    "numpy(a)": "to_array(a, of_tensor=True)",
}

ATTRIBUTES = {
    "shape ndim size(a)": "size(a)",
    "T mT(a)": "reshape(a)",
    "real imag(a)": "smooth(a)",
    "data(a)": "detach(a)",
}
