"""The rows that control differentiation, and have no value to compare with a formula."""

import ast
import inspect

import pytest
import table_rows
from table_rows import ROWS

from gradlint.frameworks.formulas import parse_formula, parse_signature

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


def real(path):
    from real_functions import real_functions

    path = path.replace("tape.", "tensorflow.GradientTape.")
    return real_functions(path.replace("replicate.", "keras.Model."))[0].function


@pytest.mark.parametrize("path", sorted(table_rows.ABOUT_DIFFERENTIATION - {*table_rows.WITHDRAWN}))
def test_parameters_are_in_their_real_places(path):
    signature = parse_signature(ROWS[path].signature)
    names = list(inspect.signature(real(path)).parameters)
    skipped = names[:1] == ["self"]
    for name, actual in zip(signature.positional[skipped:], names[skipped:], strict=False):
        assert signature.keywords.get(actual) == name


@pytest.mark.parametrize("path", table_rows.GRADIENT_MODES)
@pytest.mark.parametrize("mode", [True, False])
def test_gradient_mode(path, mode):
    import torch

    x, row = torch.ones(1, requires_grad=True), ROWS[path]
    with torch.set_grad_enabled(not mode), real(path)(*[mode] * (row.signature == "mode")):
        recorded = (2 * x).requires_grad
    assert eval(row.formula, {"grad_mode": bool, "mode": mode}) == recorded


@pytest.mark.parametrize("path", table_rows.BACKWARDS)
def test_backward(path):
    import torch

    x = torch.ones(1, requires_grad=True)
    real(path)((2 * x).sum())
    assert x.grad.tolist() == [2]


@pytest.mark.parametrize("create_graph", [True, False])
def test_torch_grad(create_graph):
    import torch

    x, unused = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
    slope, filled = real("torch.autograd.grad")(
        outputs=x * x, inputs=[x, unused], create_graph=create_graph, materialize_grads=True
    )
    assert (slope.tolist(), slope.requires_grad, filled.tolist()) == ([2], create_graph, [0])


@pytest.mark.parametrize("path", table_rows.TAPE_GRADIENTS)
def test_tape_sees_only_what_it_watches_while_it_records(path):
    import tensorflow as tf

    watched, other = tf.ones((1, 1)), tf.ones((1, 1))
    with real("tensorflow.GradientTape")(persistent=True) as tape:
        real("tape.watch")(tape, tensor=watched)
        y = 2 * watched + other
        with real("tape.stop_recording")(tape):
            unrecorded = 2 * watched
    gradient = real(path)
    assert gradient(tape, y, watched).numpy().sum() == 2
    assert gradient(tape, y, other, unconnected_gradients="zero").numpy().sum() == 0
    if path == "tape.gradient":
        assert gradient(tape, y, other) is gradient(tape, unrecorded, watched) is None


@pytest.mark.parametrize("path", table_rows.SYMBOLIC_GRADIENTS)
def test_symbolic_gradient_is_none_without_a_path(path):
    import tensorflow as tf

    with tf.Graph().as_default():
        x, other = tf.ones(1), tf.ones(1)
        connected, unconnected = real(path)(2 * x, [x, other])
    assert connected is not None
    assert unconnected is None


@pytest.mark.parametrize("path", table_rows.WITHDRAWN)
def test_multi_gpu_model_no_longer_ships(path):
    """So tests/rules/test_replicated_model.py rebuilds its graph."""
    from real_functions import real_functions

    assert real_functions(path) == []


def test_a_placeholder_is_an_input_that_gets_a_gradient():
    import tensorflow as tf

    with tf.Graph().as_default():
        x = real("tensorflow.placeholder")(tf.float32)
        assert tf.gradients(2 * x, x) != [None]


@pytest.mark.parametrize("path", table_rows.TRANSFORMS)
def test_a_transform_gives_the_derivative_where_its_row_says(path):
    import numpy as np
    from real_functions import real_functions

    transform, formula = real_functions(path)[0], ROWS[path].formula
    x, one = transform.convert((np.array(2.0), np.array(1.0)))
    name = path.rpartition(".")[2]

    def cube(x):
        return x**3

    if name == "jvp":
        result = transform.function(cube, (x,), (one,))
    elif formula.startswith("apply"):
        result = transform.function(cube, x)
    else:
        result = transform.function(cube)(x)
    if name == "grad_and_value":
        result = result[0]
    if "with_value" in formula:
        value, result = result
        assert float(value) == 8
    result = result(one) if callable(result) else result
    slope = result[0] if isinstance(result, tuple) else result
    assert float(slope) == 12  # both the first and the second derivative at 2


@pytest.mark.parametrize("path", table_rows.ASSERTIONS)
@pytest.mark.parametrize("value", [-1.0, 0.0, 0.5, 2.0])
def test_an_assertion_raises_unless_its_formula_holds(path, value):
    import numpy as np
    from formula_values import evaluate
    from real_functions import bind, real_functions

    check, formula = real_functions(path)[0], parse_formula(ROWS[path].formula).args[0]
    count = len(parse_signature(ROWS[path].signature).positional)
    arguments = (value, 0.0, 1.0)[:count]
    if isinstance(formula, ast.Name):
        is_plain = path in ("torch._check", "torch._assert")
        message = () if path == "torch._check" else ([0] if "Assert" in path else "failed",)
        arguments = (value > 0 if is_plain else np.array(value > 0), *message)
    try:
        check(*arguments)
    except Exception:
        passes = False
    else:
        passes = True
    assert passes == bool(evaluate(formula, bind(path, arguments, {}), []))
