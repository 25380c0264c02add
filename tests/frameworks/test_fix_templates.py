"""Each template that fixes are written from runs, and computes what its name says."""

import ast

import pytest

from gradlint.frameworks import jax, keras, tensorflow, torch

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

FRAMEWORKS = {
    "torch": torch.TORCH,
    "jax": jax.JAX,
    "tensorflow": tensorflow.TENSORFLOW,
    "keras": keras.KERAS,
    "backend": keras.KERAS_BACKEND,
}
ALONG = "axis=axis, keepdims=keepdims"
MEANINGS = {
    **{
        name: f"{name}(x)"
        for name in ("exp", "sqrt", "square", "abs", "softplus", "sigmoid", "log_sigmoid")
    },
    **{name: f"{name}(x, axis=axis)" for name in ("softmax", "log_softmax")},
    **{name: f"{name}(x, {ALONG})" for name in ("sum", "logsumexp")},
    "var": f"var(x, {ALONG}, ddof=0)",
    **dict.fromkeys(("norm", "vector_norm"), f"norm(x, {ALONG})"),
    **{name: f"{name}(x)" for name in ("is_nan", "is_finite")},
    "mean_or_zero": "mean(x)",
    "hypot": "hypot(x, y)",
    **dict.fromkeys(("shaped", "like", "copy", "floating", "named"), "x * 1"),
    **dict.fromkeys(("broadcasting_where", "switch"), "where(keep, x, fill)"),
    "fill_but_nan": "x * 0 + fill",
    "atan2": "atan2(y, x)",
    "floor": "maximum(x, low)",
    "clip": "clip(x, low, high)",
    "where": "where(keep, x, fill)",
    "one": "x * 0 + 1",
    "zero": "x * 0",
    "not": "not_(x)",
    "differs": "ne(x, point)",
    "softmax_of_all": "softmax(x, axis=None)",
    "logsumexp_of_all": "logsumexp(x)",
    "logaddexp": "log(exp(x) + exp(y))",
}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        (name, template)
        for name, each in FRAMEWORKS.items()
        for template in each.templates
        if template != "is_tensor"
    ],
)
def test_template_computes_its_meaning(name, template, dtype):
    import numpy as np
    from autodiff import runtime
    from formula_values import evaluate
    from row_examples import X, Y

    framework = runtime(name)
    text = FRAMEWORKS[name].templates[template]
    tensors = {"x": X > Y if template == "not" else X, "y": Y, "fill": Y, "keep": X > Y}
    numbers = {"low": 0.3, "high": 0.6, "point": 0.5, "axis": 1, "ddof": 0, "ord": 2, "name": "x"}
    if template == "fill_but_nan":
        tensors, numbers["fill"] = {"x": np.where(X > Y, X, np.nan)}, 2
    numbers["keepdims"] = not template.endswith("_of_all")
    converted = {key: framework.convert(each, dtype) for key, each in tensors.items()}
    result = framework.array(_evaluate(name, text, converted | numbers))
    meaning = evaluate(ast.parse(MEANINGS[template], mode="eval").body, tensors | numbers, [])
    assert (result.shape, result.dtype) == (meaning.shape, bool if meaning.dtype == bool else dtype)
    np.testing.assert_allclose(result, meaning, rtol=1e-2 if dtype == "float16" else 1e-5)


def _evaluate(name, text, values):
    packages = {
        package: __import__("tf_keras" if (name, package) == ("backend", "keras") else package)
        for package in ("torch", "jax", "tensorflow", "keras")
        if f"{package}." in text
    }
    return eval(text, packages | values)


@pytest.mark.parametrize(
    "name", [it for it in FRAMEWORKS if "is_tensor" in FRAMEWORKS[it].templates]
)
def test_a_tensor_is_told_from_an_array_and_a_number(name):
    import numpy as np
    from autodiff import runtime

    values = [runtime(name).convert([1.0]), np.ones(1), np.float64(1), 1.0]
    found = [_evaluate(name, FRAMEWORKS[name].templates["is_tensor"], {"x": it}) for it in values]
    assert found == [True, False, False, False]


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_imports_bind_their_customary_names(name):
    for module, (alias, statement) in FRAMEWORKS[name].imports.items():
        names = {}
        exec(statement.format(package="tf_keras"), names)
        assert names[alias].__name__.endswith(module.rpartition(".")[2])
