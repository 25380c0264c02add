"""What a script holds, and what it must never hold. No framework runs here."""

import ast

import pytest
from proving import definition, function, proof, proofs

from gradlint.prove import NoProof

LENGTH = function("torch", "v", "squares = (v * v).sum()", "return torch.sqrt(squares)")


def test_the_slice_keeps_the_authors_names_and_constants():
    source = function(
        "torch",
        "linear, unrelated",
        "other = unrelated.cos()",
        "bright = 1.055 * linear.pow(1 / 2.4) - 0.055",
        "return torch.where(linear > 0.003, bright, 12.92 * linear), other",
    )
    assert definition(proof(source).script, "as_written").splitlines() == [
        "def as_written(linear):",
        "    bright = 1.055 * linear ** (1 / 2.4) - 0.055",
        "    return torch.where(linear > 0.003, bright, 12.92 * linear)",
    ]


@pytest.mark.parametrize(
    ("settings", "fixed"),
    [
        ({"fix_style": "epsilon"}, "torch.sqrt(squares + 1e-12)"),
        ({"fix_style": "epsilon", "epsilon": 1e-9}, "torch.sqrt(squares + 1e-09)"),
        ({"fix_style": "exact"}, ", squares, 1))"),
    ],
)
def test_the_fix_is_the_one_that_the_settings_give(settings, fixed):
    assert fixed in definition(proof(LENGTH, **settings).script, "with_fix")


def test_a_finding_without_a_fix_has_one_function():
    source = function("jax", "x", "y = jnp.log(x)", "return jnp.where(y > -50, y, 0.0)")
    script = proof(source).script
    assert "with_fix" not in script
    assert "There is no automatic fix" in script


def test_an_unknown_call_becomes_an_input():
    source = "import secret\n" + function(
        "torch", "x", "edges = secret.filter(x)", "return torch.sqrt((edges ** 2).sum())"
    )
    script = proof(source).script
    assert "def as_written(edges):" in script
    assert "secret" not in script


def test_helpers_are_inlined_and_the_branch_with_the_hazard_is_followed():
    source = function(
        "torch",
        "a, b, flag",
        "def squares(d): return (d * d).sum()",
        "if flag: total = a.exp().sum() + 1",
        "else: total = squares(a - b)",
        "return torch.sqrt(total)",
    )
    script = proof(source).script
    assert "torch.sum((a - b) * (a - b))" in script or "d = a - b" in script
    assert "torch.exp" not in script
    assert "follows one way" in script


def test_a_condition_and_its_operand_share_their_source():
    source = function(
        "jax", "x", "y = 3 * (2 * jnp.tanh(x * 4))", "return jnp.where(y > 0, jnp.log(y), x)"
    )
    script = proof(source).script
    assert "def as_written(x):" in script
    assert '"x": jnp.array([0.0, 0.0])' in script


def test_the_trigger_is_found_among_the_constants():
    source = function("torch", "x", "return torch.where(x != 0.37, 1 / (x - 0.37), 0.0)")
    assert '"x": torch.tensor([0.37, 0.37])' in proof(source).script


def test_a_default_is_kept_unless_it_is_the_exponent():
    source = function("torch", "x, gamma=2.0, gain=3.0", "return (gain * x).sigmoid() ** gamma")
    assert "def as_written(x, gain=3.0, gamma=0.5):" in proof(source).script


def test_the_header_states_low_confidence_and_older_versions():
    assert "low confidence" in proof(function("torch", "x", "return x.sqrt()"), low=True).script
    older = proof(function("tensorflow", "a, b", "return tf.norm(a - b)"))
    assert older.fixed_in == "2.22"
    assert "TensorFlow is older than 2.22" in older.script


def test_only_a_hazard_that_needs_a_compiler_gets_one():
    folded = function("jax", "x", "return jnp.log(1 - x + 1e-8)")
    assert "jax.jit(run)" in proof(folded).script
    assert "jit" not in proof(function("jax", "x", "return jnp.sqrt(x * x)")).script


@pytest.mark.parametrize("name", ["torch", "math", "größe", "as_written", "function", "_"])
def test_a_name_hides_nothing(name):
    source = f"import torch as t\ndef f({name}):\n    return t.sqrt(({name} ** 2).sum())\n"
    tree = ast.parse(proof(source).script)
    written = next(each for each in tree.body if getattr(each, "name", "") == "as_written")
    (parameter,) = (each.arg for each in written.args.args)
    assert parameter not in ("torch", "math")
    assert f"{parameter} ** 2" in ast.unparse(written)


@pytest.mark.parametrize(
    "text",
    ["x=print(1)):#", "\\nprint(1)\\n", '\\"\\"\\"; print(1)', "{0.__class__}", "$run", "class"],
)
def test_the_authors_text_adds_no_code(text):
    def shape(key, filename):
        source = function("torch", "batch", f'return torch.sqrt(torch.square(batch["{key}"]))')
        script = proof(source, filename=filename).script
        assert "coding" not in "".join(script.splitlines()[:2])
        return [type(node) for node in ast.walk(ast.parse(script.encode()))]

    hostile = "coding: utf-7\nprint(1)\rprint(2)\x0c\udc80.py"
    assert shape(text, hostile) == shape("plain", "plain.py")


def test_the_same_source_gives_the_same_script():
    source = function("jax", "a, b, c", "return jnp.where(a * b > c, jnp.log(a - b) / c, 0.0)")
    assert len({tuple(each.script for each in proofs(source)) for _ in range(3)}) == 1


@pytest.mark.parametrize(
    ("line", "low", "reason"),
    [
        ("return torch.linalg.eigh(x)[1]", True, "takes a matrix"),
        (
            "torch.tensor(x.square().mean().item(), requires_grad=True).backward()",
            False,
            "no slice",
        ),
        ("return torch.log(torch.exp(x) - x)", True, "false alarm"),
        ("return torch.where(x > 0, F.gelu(torch.log(x)), 0.0)", False, "not modelled"),
    ],
)
def test_what_cannot_be_sliced_is_refused(line, low, reason):
    with pytest.raises(NoProof, match=reason):
        proofs(function("torch", "x", line), low=low)


def test_a_long_history_is_cut_off():
    steps = [f"x = torch.tanh(x * {step} - y)" for step in range(1, 60)]
    source = function("torch", "x, y", *steps, "return torch.sqrt((x * x).sum())")
    assert len(definition(proof(source).script, "as_written").splitlines()) < 12


def test_a_nan_value_counts_where_it_reaches_a_slope():
    source = function("jax", "s", "return jnp.where(s > 1, 0.0, jnp.exp(s * jnp.log1p(-s)))")
    assert "outside the operation's domain" in proof(source).script


def test_the_branch_that_carries_a_gradient_is_followed():
    source = function(
        "jax",
        "start: jax.Array, frozen",
        "if frozen: start = jax.lax.stop_gradient(start)",
        "return jnp.linalg.norm(start)",
    )
    built = proof(source)
    assert 'variables = {\n    "start": jnp.array([0.0, 0.0])' in built.script
