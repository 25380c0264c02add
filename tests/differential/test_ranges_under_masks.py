"""What a mask's condition says of other values, in cases that generated programs got wrong."""

import pytest
from analysed_program import analyse


def range_where(condition, value):
    """Return the range of `value` at the elements that `condition` selects."""
    body = f"keep = {condition}\n    value = {value}\n    return torch.where(keep, value, 0.0)"
    text = f"import torch\ndef compute(x: torch.Tensor):\n    {body}\n"
    facts = analyse(text).facts_by_function["compute"]
    keep, value, _ = facts.graph.nodes[-1].inputs
    return facts.bounds_analysis.under(value, [(keep, True)]).range


@pytest.mark.parametrize(
    ("condition", "value", "possible"),
    [
        ("x == 0", "x.sum()", 1.0),
        ("x > 0", "x.mean()", -1.0),
        ("x <= 1 - 1e-8", "x", 1.0),
        ("x >= 1e-50", "x", 0.0),
        ("x + 1e-50 == 0", "x", 0.0),
        ("x - 1 == -1", "x", 1e-9),
    ],
)
def test_a_value_that_can_occur_is_in_the_range(condition, value, possible):
    assert range_where(condition, value).contains(possible)


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("x > 0", "x"),
        ("x + 1 > 1", "x"),
        ("(x > 0).all()", "x.sum()"),
        ("x.min() > 0", "x.mean()"),
        ("x.sum() > 0", "x.sum()"),
        ("(x > 1) & (x.sum() > 0)", "(x.sum() + x * x).mean()"),
    ],
)
def test_a_condition_still_keeps_a_value_positive(condition, value):
    assert range_where(condition, value).low > 0
