"""A script keeps the guards of the user's statement, and a division by the result."""

import pytest
from proving import definition, function, proofs, run

FAR = "((({} * 2 + y) * 3 - y) * 4 + y)"


def scripts(framework, *lines):
    source = function(framework, "x, y", *lines)
    found = [each.script for low in (False, True) for each in proofs(source, low=low)]
    assert found
    return found


@pytest.mark.parametrize(
    ("framework", "lines", "kept"),
    [
        ("torch", ["return torch.sqrt((x * x).sum()).clamp(max=7.0)"], "7.0"),
        ("torch", [f"return torch.sqrt(({FAR.format('x.clamp(max=7.0)')} ** 2).sum())"], "7.0"),
        ("jax", ["return jnp.minimum(jnp.linalg.norm(x - y) * 2, 7.0)"], "7.0"),
        ("jax", ["n = jnp.linalg.norm(x - y)", "return y / (n + 7.0)"], "y / "),
        ("tensorflow", ["n = tf.norm(x - y)", "return 7.0 / tf.maximum(n, 0.5)"], "7.0 / "),
    ],
)
def test_a_script_keeps(framework, lines, kept):
    for script in scripts(framework, *lines):
        assert kept in definition(script, "as_written")
        assert kept in definition(script, "with_fix")


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("framework", "length"),
    [("jax", "jnp.linalg.norm(x - y)"), ("torch", "torch.sqrt(((x - y) ** 2).sum())")],
)
def test_a_confirmed_fix_mends_the_division_too(framework, length):
    for script in scripts(framework, f"n = {length}", "return y / (2 * n)"):
        assert " / " in definition(script, "with_fix")
        verdict = run(script)
        with_fix = verdict.output.partition("with the fix:")[2].partition("onfirmed")[0]
        assert verdict.is_confirmed == ("nan" not in with_fix and "inf" not in with_fix)
