"""What computes no gradient, or belongs to no framework: Python, NumPy and einops."""

import math

from gradlint.frameworks import arrays
from gradlint.frameworks.table import Framework, expand, named_alike

NUMPY = Framework(name="numpy", title="NumPy")
MATH = Framework(name="math", title="Python")

_NUMPY = {
    **arrays.ELEMENTWISE,
    **arrays.STRUCTURE,
    **arrays.UNIQUE,
    **arrays.REDUCTIONS,
    "asarray(a, dtype)": "cast(a, dtype=dtype)",
    "finfo(dtype)": "finfo()",
}

_MATH = {
    **named_alike("sqrt log1p exp expm1 sin cos tanh acos fabs:abs floor:round ceil:round", "x"),
    "log(x, base)": "log(x) / log(base) if base else log(x)",
    "pow(x, y)": "x ** y",
}

_BUILTINS = {
    "abs(x)": "abs(x)",
    "pow(base, exp)": "base ** exp",
    "float(x)": "to_number(x)",
    "int round(x|number, *rest)": "to_number(round(x))",
    "bool(x)": "ne(x, 0)",
    "len(x)": "size(x)",
    "range(*rest)": "to_number(fixed())",
    "isinstance hasattr callable(*rest)": "test()",
    "print str repr format(*values)": "to_number(join(values))",
    "sum(iterable, start)": "sum(join(iterable)) + start if start else sum(join(iterable))",
    "max(first, *rest)": "maximum(first, join(rest)) if rest else max(join(first))",
    "min(first, *rest)": "minimum(first, join(rest)) if rest else min(join(first))",
    "any(iterable)": "any(join(iterable))",
    "all(iterable)": "all(join(iterable))",
    "list tuple reversed sorted iter(iterable)": "iterable if iterable else ()",
    "zip(*iterables)": "zipped(iterables)",
    "enumerate(iterable, start)": "zipped((to_number(fixed()), iterable))",
}

_STANDARD_LIBRARY = {
    "typing.cast(typ, val)": "val",
    "copy.copy copy.deepcopy(x)": "x",
    "dataclasses.field(default)": "default if default else call()",
}

_EINOPS = {
    "rearrange repeat(tensor, pattern)": "reshape(tensor)",
    "reduce(tensor, pattern, reduction)": (
        "sum(tensor, pooled=True) if reduction == 'sum' else "
        "mean(tensor, pooled=True) if reduction == 'mean' else call(tensor)"
    ),
    "einsum(first, second, pattern)": (
        "einsum(pattern, (first, second)) if pattern else call(first, second)"
    ),
}

ROWS = [
    *expand(NUMPY, "numpy", _NUMPY),
    *expand(MATH, "math", _MATH),
    *expand(None, "builtins", _BUILTINS),
    *expand(None, "", _STANDARD_LIBRARY),
    *expand(None, "einops", _EINOPS),
]

CONSTANTS: dict[str, float | str | None] = {
    "pi": math.pi,
    "e": math.e,
    "tau": math.tau,
    "inf": math.inf,
    "Inf": math.inf,
    "nan": math.nan,
    "NaN": math.nan,
    "newaxis": None,
    "ZERO": "zero",
}
"""Attributes that mean the same in every numerical module."""

FINFO = {
    "eps": 2.0**-23,
    "resolution": 1e-6,
    "tiny": 2.0**-126,
    "smallest_normal": 2.0**-126,
    "max": 3.4e38,
    "min": -3.4e38,
}

DTYPES = {
    **{name: name for name in ("float16", "bfloat16", "float32", "float64", "bool")},
    **dict.fromkeys(("int", "int8", "int16", "int32", "int64", "uint8", "long"), "int"),
    **dict.fromkeys(("complex", "complex64", "complex128", "cfloat", "cdouble"), "complex"),
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "bool_": "bool",
}
