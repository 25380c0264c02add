"""Evaluates the formula of a table row with NumPy.

Some operations say less than the function computes, such as that it only moves values about. Those
give an `Among`, a `Between` or a `Satisfying`, and the real result must fit that claim.
"""

import ast
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from scipy import special

from gradlint.frameworks.python import FINFO
from gradlint.ops import Op


class Among(np.ndarray):
    """Each element of the result is one of these."""


class Between(np.ndarray):
    """Each element of the result lies between these two."""


class Satisfying(NamedTuple):
    holds: Callable[[Any], bool]


class Use(NamedTuple):
    """One operation of a formula, as it was evaluated."""

    op: Op
    operands: list[Any]
    options: dict[str, Any]


def among(values):
    return np.asarray(values).view(Among)


def between(low, high):
    return np.array([low, high], float).view(Between)


def _flat(values):
    if isinstance(values, list | tuple):
        return np.concatenate([_flat(each) for each in values])
    return np.ravel(values)


def _reduction(function, x, axis=None, keepdims=False, pooled=False, where=None, **options):
    if pooled or where is not None or isinstance(x, Among):
        if function is np.sum:
            return between(x[x < 0].sum(), x[x > 0].sum())
        if function is np.prod:
            return between(0, 1) if 0 <= x.min() <= x.max() <= 1 else _anything()
        if function in (np.mean, np.max, np.min):
            return between(x.min(), x.max())
    axis = tuple(axis) if isinstance(axis, list) else axis
    return function(np.asarray(x), axis=axis, keepdims=keepdims, **options)


def _spread(function, x, ddof=None, **options):
    """Without a `ddof` in the row, the framework's own default is not recorded."""
    if ddof is not None:
        return _reduction(function, x, ddof=ddof, **options)
    return np.stack([_reduction(function, x, ddof=each, **options) for each in (0, 1)]).view(Among)


def _norm(x, ord=None, axis=None, keepdims=False, matrix=False):
    x = np.asarray(x)
    if matrix:
        return np.linalg.norm(x, ord, axis, keepdims)
    return np.linalg.vector_norm(x, ord=2 if ord is None else ord, axis=axis, keepdims=keepdims)


def _normalize(x, axis=None, ord=None, epsilon=0):
    return x / _norm(x, ord, axis, keepdims=True)


def _distances(x, y):
    return among(_norm(x[:, None] - y[None], axis=-1))


def _matmul(x, y, outer=False):
    if outer:
        return among(np.tensordot(x, y, 1))
    return x @ (np.asarray(y).T if isinstance(y, Among) else y)


def _cast(x, dtype=None):
    name = str(dtype)
    if name == "bfloat16":
        return x.astype(ml_dtypes.bfloat16).astype(float)
    kind = bool if "bool" in name else int if "int" in name else None
    return np.asanyarray(x).astype(kind) if kind else x


def _softmax(function, x, axis, where=None):
    if isinstance(x, Between) or np.isinf(x).any():
        return between(0, 1)
    return function(x if where is None else np.where(where, x, -np.inf), axis=axis)


def _is_orthonormal(vectors):
    return np.allclose(vectors @ vectors.T, np.eye(len(vectors)), atol=1e-5)


def _has_limits(limits):
    return all(math.isclose(getattr(limits, name), FINFO[name], rel_tol=1e-3) for name in FINFO)


def _same(x, *_, **__):
    return x


def _is_anything(value):
    return isinstance(value, Between) and np.isinf(value).all()


def _anything(*_):
    return between(-np.inf, np.inf)


_WHOLE = Satisfying(lambda x: np.array_equal(np.round(x), x))
_NATURAL = Satisfying(lambda x: _WHOLE.holds(_flat(x)) and (_flat(x) >= 0).all())
# Any other elementwise operation is computed by its record, which is thus checked too.
_NUMPY_NAMES = "abs square angle clip pow add"


def _where(test, x, y, **_):
    return among(_flat([x, y])) if _is_anything(test) else np.where(test, x, y)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _NUMPY_NAMES.split()},
    **{name: getattr(operator, name) for name in ("sub", "mul", "neg", "lt", "le", "gt", "ge")},
    **{
        name: partial(_reduction, getattr(np, name))
        for name in ("sum", "mean", "max", "min", "prod", "any", "all")
    },
    **dict.fromkeys(("identity", "detach", "to_number", "to_array", "weight", "parameter"), _same),
    **dict.fromkeys(("factor", "fourier", "alignment"), _anything),
    "quantile": lambda x: between(x.min(), x.max()),
    **dict.fromkeys(("smooth", "call", "random", "fixed"), _anything),
    **dict.fromkeys(("size", "indices"), lambda *_: _NATURAL),
    **dict.fromkeys(("where", "fill", "switch"), _where),
    **dict.fromkeys(("cast", "rebuild"), _cast),
    "div": np.divide,
    "eq": np.equal,
    "ne": np.not_equal,
    "and_": np.logical_and,
    "or_": np.logical_or,
    "not_": np.logical_not,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "is_finite": np.isfinite,
    "is_close": np.isclose,
    "test": lambda *_: among([0, 1]),
    "round": lambda _: _WHOLE,
    "finfo": lambda: Satisfying(_has_limits),
    "filled": lambda value, dtype=None: among([_cast(value, dtype)]),
    "reshape": among,
    "pad": lambda x: x if isinstance(x, Between) else among([0, *_flat(x)]),
    "blend": lambda x: between(0 if x.min() >= 0 else -np.inf, np.inf),
    "counted": lambda _: _WHOLE,
    "index": lambda x, _: among(x),
    "join": lambda *parts: among(_flat(parts)),
    "log": lambda x, base=math.e: np.log(x) / math.log(base),
    "complex": lambda real, imaginary: real + 1j * imaginary,
    "nan_to_num": np.nan_to_num,
    "var": partial(_spread, np.var),
    "std": partial(_spread, np.std),
    "norm": _norm,
    "normalize": _normalize,
    "cosine": lambda x, y, epsilon=0: (_normalize(x, -1) * _normalize(y, -1)).sum(-1),
    "distance": _distances,
    "matmul": _matmul,
    "dot": lambda x, y: among(np.dot(x, y.T)),
    "einsum": lambda equation, factors: np.einsum(equation.replace(" ", ""), *factors),
    "softmax": partial(_softmax, special.softmax),
    "log_softmax": partial(_softmax, special.log_softmax),
    "logsumexp": partial(_reduction, special.logsumexp),
    "decomposition": lambda _: Satisfying(_is_orthonormal),
    "spectrum": lambda x: among(np.linalg.svdvals(x)),
    "record": dict,
    "mapped": _same,
    "apply": lambda function, arguments: function(*arguments),
    "chain": lambda layers, x: reduce(lambda value, layer: layer(value), layers, x),
    "cond": lambda test, then, other, arguments: (then if test else other)(*arguments),
    "select": np.select,
    "piecewise": np.piecewise,
    "zipped": lambda iterables: Satisfying(lambda x: np.shape(x)[1] == len(iterables)),
}
_ABOUT_GRADIENTS = ("flat_on_bounds", "fixed_in", "finite", "rewritable", "of_data", "widens")
_ABOUT_GRADIENTS += ("flat_from", "uninitialised", "ignored")
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}


def _by_record(op):
    def value(*operands):
        try:
            return op.record.value(*operands)
        except ValueError:
            return math.nan

    return np.vectorize(value, otypes=[float])


def evaluate(formula: ast.expr, given: dict[str, Any], uses: list[Use]) -> Any:
    """Return a formula's value for some arguments, and list its operations in `uses`."""

    def value(part):
        return evaluate(part, given, uses)

    def operate(name, operands, options):
        if name.rstrip("_") in set(Op):
            uses.append(Use(Op(name.rstrip("_")), operands, options))
        of_values = {key: each for key, each in options.items() if key not in _ABOUT_GRADIENTS}
        # What is computed from any value at all is not known either.
        if name in ("div", "matmul", "mul", "sign", "reshape") and any(map(_is_anything, operands)):
            return _anything()
        with np.errstate(all="ignore"):
            return (OPERATIONS.get(name) or _by_record(Op(name)))(*operands, **of_values)

    def is_absent(part):
        return isinstance(part, ast.Name) and part.id not in given

    match formula:
        case ast.Name(id=name):
            return given[name]
        case ast.Call(func=ast.Name(id="is_operand"), args=[argument]):
            return not is_absent(argument) and isinstance(value(argument), np.ndarray)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            operands = [None if name == "clip" and is_absent(x) else value(x) for x in arguments]
            options = {
                each.arg: value(each.value) for each in keywords if not is_absent(each.value)
            }
            return operate(name, operands, options)
        case ast.BinOp(left=left, op=symbol, right=right):
            return operate(_OPERATORS[type(symbol)], [value(left), value(right)], {})
        case ast.UnaryOp(operand=operand):
            return -value(operand)
        case ast.IfExp(test=ast.Name(id=name), body=body, orelse=other):
            is_given = given.get(name) is not None and not _is_empty(given[name])
            return value(body if is_given else other)
        case ast.IfExp(test=test, body=body, orelse=other):
            return value(body if value(test) else other)
        case ast.Compare(left=left, comparators=[right]):
            # As in the lowering, only a literal argument can equal a literal.
            is_literal = not is_absent(left) and not isinstance(value(left), np.ndarray)
            is_axis = is_literal and left.id == "dim" and not isinstance(value(left), bool)
            return is_literal and not is_axis and value(left) == value(right)
        case ast.Tuple(elts=parts):
            return tuple(map(value, parts))
        case ast.Lambda(args=parameters, body=body):
            names = [each.arg for each in parameters.args]
            return lambda *inputs: evaluate(
                body, given | dict(zip(names, inputs, strict=True)), uses
            )
    return ast.literal_eval(formula)


def _is_empty(argument):
    return isinstance(argument, tuple) and not argument


def assert_fits(real: Any, claim: Any, to_array: Callable[[Any], Any]) -> None:
    """Check the result of the real function against the value of its formula."""
    if isinstance(claim, dict):
        for index, (name, part) in enumerate(claim.items()):
            assert_fits(getattr(real, name), part, to_array)
            assert_fits(real[index], part, to_array)
    elif isinstance(claim, Satisfying):
        assert claim.holds(to_array(real))
    elif isinstance(claim, tuple | list):
        for part, claimed in zip(real, claim, strict=True):
            assert_fits(part, claimed, to_array)
    elif isinstance(claim, Between | Among):
        values, claimed = _flat(to_array(real)).astype(complex).real, np.ravel(np.asarray(claim))
        assert values.size
        if isinstance(claim, Between):
            assert ((claimed.min() - 1e-5 <= values) & (values <= claimed.max() + 1e-5)).all()
        else:
            assert np.isclose(values[:, None], claimed, 1e-3, 1e-6).any(axis=1).all(), values
    else:
        assert np.shape(to_array(real)) == np.shape(claim)
        np.testing.assert_allclose(to_array(real), claim, rtol=1e-3, atol=1e-6)
