"""A slice keeps what the code states, and its last line lists what gradlint chose."""

import pytest
from proving import assert_confirms, definition, function, proofs, run

from gradlint.prove import NoProof


def only(source):
    """Return the script of the one finding, whatever its confidence."""
    (found,) = (*proofs(source), *proofs(source, low=True))
    return found.script


def last_line(script):
    verdict = run(script)
    assert verdict.is_confirmed, script + verdict.output
    return verdict.output.splitlines()[-1]


RULED_OUT = {
    "default clamp": (
        "x, floor=1e-6",
        "total = (x * x).sum()",
        "if floor is not None: total = total.clamp(min=floor)",
        "return torch.sqrt(total)",
    ),
    "default flag, some steps back": (
        "x, stable=True",
        "total = (x * x).sum()",
        "if stable: total = total + 1",
        "total = torch.tanh(torch.tanh(torch.tanh(torch.tanh(total))))",
        "return torch.log(total)",
    ),
    "computed default": ("x, top=3 / 2", "return torch.log(top - torch.sigmoid(x))"),
    "eye": ("x, n", "return x / (x * x + torch.eye(n)).sum(-1)"),
    "arange from 1": ("x, n", "return torch.log(x * x + torch.arange(1, n + 1))"),
    "arange without its 0": ("x, n", "return torch.log(x * x + torch.arange(n)[1:])"),
    "linspace": ("x", "return torch.sqrt(x * x + torch.linspace(0.5, 2, 7))"),
    "logspace": ("x", "return torch.sqrt(x * x + torch.logspace(-2, 0, 3))"),
    "range": ("x", "for i in range(2, 4): y = torch.log(i - torch.sigmoid(x))", "return y"),
    "constant that is not modelled": (
        "x",
        "return torch.sqrt(x * x + torch.special.i0(torch.arange(3)))",
    ),
    "clamp before resampling": (
        "x",
        "return torch.sqrt(F.interpolate((x * x).clamp(min=0.1), scale_factor=2.0))",
    ),
    "assertion": ("a, b", "assert (2 * a > 2 * b + 1).all()", "return torch.log(a - b)"),
    "eye on the distances of points to themselves": (
        "p, n",
        "squares = ((p[:, None] - p[None]) ** 2).sum(-1)",
        "return torch.sqrt(squares + torch.eye(n))",
    ),
    "triangle": ("x", "return torch.log(torch.tril(x * x + 1).sum(-1))"),
    "selection by nonzero": (
        "x, mask",
        "count = mask.sum(-1)",
        "valid = count.nonzero()",
        "return (x * mask).sum(-1)[valid] / (2 * count[valid])",
    ),
}


@pytest.mark.parametrize("lines", RULED_OUT.values(), ids=RULED_OUT)
def test_what_the_code_rules_out_gets_no_script(lines):
    with pytest.raises(NoProof, match="false alarm"):
        only(function("torch", *lines))


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("framework", "grid", "elements"),
    [
        ("torch", "torch.eye(n)", "[1.0, 0.0]"),
        ("torch", "torch.arange(n)", "[0.0, 4.0]"),
        ("torch", "torch.arange(start=-2, end=7, step=2)", "[-2.0, 0.0, 6.0]"),
        ("torch", "torch.arange(-n, n + 1)", "[-5.0, 0.0, 5.0]"),
        ("torch", "torch.linspace(-1, 1, steps=7)", "[-1.0, 0.0, 1.0]"),
        ("torch", "torch.hann_window(4)", "[0.0, 1.0, 0.5000000000000001]"),
        ("torch", "torch.fft.fftfreq(8)", "[0.0, 0.375]"),
        ("jax", "jnp.linspace(0, 1, 4, endpoint=False)", "[0.0, 0.75]"),
        ("tensorflow", "tf.range(0.0, 3.0)", "[0.0, 2.0]"),
    ],
)
def test_a_grid_keeps_its_elements_and_is_not_assumed(framework, grid, elements):
    root = {"torch": "torch.sqrt", "jax": "jnp.sqrt", "tensorflow": "tf.sqrt"}[framework]
    script = only(function(framework, "x, n", f"return {root}((x * {grid}) ** 2)"))
    assert elements in script.partition("data = {")[2].partition("}")[0]
    assert last_line(script).count(" = ") == 1


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("lines", "assumed"),
    [
        (("x, gain=3.0", "return torch.sqrt((gain * x * x).sum())"), "x = [0.0, 0.0]"),
        (
            ("x, gamma=2.0", "return (1 - torch.sigmoid(x)) ** gamma"),
            "x = [200.0, 200.0]; gamma = 0.5, in place of its default 2.0",
        ),
        (("x, gamma=0.25", "return (1 - torch.sigmoid(x)) ** gamma"), "x = [200.0, 200.0]"),
        (
            ("x, root=False", "if root: return torch.sqrt((x * x).sum())", "return x"),
            "x = [0.0, 0.0]; root is not at its default",
        ),
        (
            ("x", "return torch.sqrt(torch.triu(x * x))"),
            "x = [0.0, 0.0]",
        ),
        (
            ("x", "return torch.sqrt(F.pad(x * x, (0, 1)))"),
            "kept_by_pad = [True, True]; x = [0.0, 0.0]",
        ),
        (("x", "return torch.sqrt(F.dropout(x * x))"), "x = [0.0, 0.0]"),
        (
            ("x", "return torch.sqrt((x * torch.special.i0(torch.arange(3))) ** 2)"),
            "x = [1.0, 0.0]; i0 = [0.25, 0.75], "
            "in place of a constant that gradlint cannot compute",
        ),
    ],
)
def test_the_last_line_lists_what_was_chosen(lines, assumed):
    assert last_line(only(function("torch", *lines))) == (
        f"Assumed: {assumed}. This has not shown that these inputs occur in your program."
    )


@pytest.mark.frameworks
@pytest.mark.parametrize("framework", ["torch", "jax", "tensorflow"])
def test_each_step_keeps_its_precision(framework):
    result = {
        "torch": "torch.log((1 - torch.sigmoid(x.double())).float())",
        "jax": "jnp.log((1 - jax.nn.sigmoid(x.astype(jnp.float16))).astype(jnp.float32))",
        "tensorflow": "tf.math.log(tf.cast(1 - tf.sigmoid(tf.cast(x, tf.float64)), tf.float32))",
    }[framework]
    script = only(function(framework, "x", f"return {result}"))
    written = definition(script, "as_written")
    assert ("float16" if framework == "jax" else "float64") in written
    assert "float32" in written
    assert_confirms(script)


@pytest.mark.parametrize(
    ("named", "value"), [("x.dtype", "2.220446049250313e-16"), ("torch.float16", "0.0009765625")]
)
def test_finfo_is_that_of_the_dtype(named, value):
    lines = ("x = x.double()", f"return torch.sqrt(x * x * torch.finfo({named}).eps)")
    assert f"* {value})" in definition(only(function("torch", "x", *lines)), "as_written")


@pytest.mark.frameworks
def test_a_declared_assumption_limits_the_inputs():
    lines = ("# gradlint: assume[a > 2]", "return torch.sqrt(((a - b) ** 2).sum())")
    assert "a = [200.0, 200.0]; b = [200.0, 200.0]" in last_line(
        only(function("torch", "a, b", *lines))
    )


@pytest.mark.frameworks
def test_a_function_under_a_transformation_is_sliced_alone():
    lines = ("return jax.grad(lambda v: jnp.sqrt((v * v).sum()))(x)",)
    assert "= [0.0, 0.0]. This" in last_line(only(function("jax", "x", *lines)))


@pytest.mark.frameworks
def test_a_complex_value_is_said_to_be_real():
    script = only(function("jax", "a, b", "return jnp.linalg.norm(a + 1j * b)"))
    assert "Complex values lie on the real axis." in script
    assert_confirms(script)
