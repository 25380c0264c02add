"""The rows that control differentiation, and have no value to compare with a formula."""

import inspect

import pytest
import table_rows
from table_rows import ROWS

from gradlint.lower.signatures import parse_signature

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
    with torch.set_grad_enabled(not mode), real(path)(*[mode] * ("(mode)" in row.formula)):
        recorded = (2 * x).requires_grad
    assert row.formula in (f"grad_mode({recorded})", "grad_mode(mode)" * (recorded == mode))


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
