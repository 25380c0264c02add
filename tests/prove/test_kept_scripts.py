"""A script that is saved in the project goes on proving what it did."""

import pytest
from proving import function, proof

from gradlint import Settings, check_source, fix_source

HAZARDS = [
    ("torch", "return torch.sqrt((x * x).sum())"),
    ("torch", "return torch.log(torch.softmax(x, -1))"),
    ("jax", "return jnp.linalg.norm(x)"),
    ("tensorflow", "return tf.where(x > 0, tf.math.log(x), 0.0)"),
    ("keras", "return ops.sqrt(ops.sum(x * x))"),
]


@pytest.mark.parametrize(("framework", "line"), HAZARDS)
def test_a_script_is_neither_reported_nor_fixed(framework, line):
    script = proof(function(framework, "x", line)).script
    everything = Settings(strict=True, unsafe_fixes=True)
    assert check_source(script, everything) == []
    assert fix_source(script, everything) == script
    assert check_source(script.replace("ignore-file", ""), everything)
