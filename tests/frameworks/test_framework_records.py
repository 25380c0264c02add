"""What a `Framework` record says of a framework's arithmetic as a whole."""

import pytest
from test_fix_templates import FRAMEWORKS

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

NAMES = ["torch", "jax", "tensorflow"]
RELUS = {"torch": "torch.relu", "jax": "jax.nn.relu", "tensorflow": "tensorflow.nn.relu"}


def results(name, function, mode, point):
    from autodiff import runtime

    return runtime(name).differentiator(function, mode)([point])


@pytest.mark.parametrize("name", NAMES)
def test_relu_stops_nan(name):
    from autodiff import finite
    from real_functions import real_functions

    relu = real_functions(RELUS[name])[0].function
    is_finite = finite(results(name, lambda x: relu(x) ** 0.5, "eager", 0.0))
    assert is_finite == FRAMEWORKS[name].relu_stops_nan


@pytest.mark.parametrize("name", NAMES)
def test_keeps_denormals(name):
    value, _ = results(name, lambda x: (x + 1e-40) * 1e30, "eager", 0.0)
    assert (value[0] > 0) == FRAMEWORKS[name].keeps_denormals


def missed(x):
    return 1 - x + 1e-8


@pytest.mark.parametrize("name", NAMES)
def test_folds_constants(name):
    from autodiff import runtime

    eager, compiled = (results(name, missed, mode, 1.0)[0] for mode in runtime(name).modes[:2])
    assert eager[0] > 0
    assert (compiled[0] == 0) == bool(FRAMEWORKS[name].folds_constants)
