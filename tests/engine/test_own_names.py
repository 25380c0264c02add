"""A message speaks in the names of the function that it is reported in."""

import pytest

from gradlint import check_source

ROOTS = {
    "import torch": "torch.sqrt",
    "import jax.numpy as jnp": "jnp.sqrt",
    "from keras import ops": "ops.sqrt",
}


@pytest.mark.parametrize("imports", ROOTS)
@pytest.mark.parametrize(
    ("helper", "call", "trigger"),
    [
        ("return (v * v).sum()", "energy(a)", "`a` is all zeros"),
        ("return (v * v).sum()", "energy(v=a[0] + b)", "`a[0] + b` is all zeros"),
        ("return ((v - w) ** 2).sum()", "energy(b, a)", "`b` equals `a`"),
        ("return inner(v.T)", "energy(a)", "`a.T` is all zeros"),
        ("d = v - w\n    return (d * d).sum()", "energy(a, b)", "`d` in `energy` is all zeros"),
        ("v = v - w\n    return (v * v).sum()", "energy(a, b)", "`v` in `energy` is all zeros"),
    ],
)
def test_a_helpers_parameter_becomes_its_argument(imports, helper, call, trigger):
    helpers = f"def inner(u):\n    return (u * u).sum()\ndef energy(v, w=0):\n    {helper}\n"
    [finding] = check_source(
        f"{imports}\n{helpers}def f(a, b):\n    return {ROOTS[imports]}({call})"
    )
    assert finding.message.endswith(f"when {trigger}.")
    assert finding.trigger == trigger.replace("`", "")


def test_a_name_of_the_caller_stays_though_the_helper_has_it_too():
    text = (
        "import torch\ndef root(x):\n    return x.sqrt()\ndef f(x):\n    return root((x * x).sum())"
    )
    [finding] = check_source(text)
    assert finding.message.endswith("when `x` is all zeros.")
