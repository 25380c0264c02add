"""A message can be understood from the marked line alone."""

import pytest

from gradlint import check_source
from gradlint.rulebook.phrases import quoted

MESSAGES = {
    "return x * (y / (x.square() + y.square()).sqrt()).asinh() + 1 / (x * x).sum().sqrt()": (
        "The code divides by this square root, so the quotient and its gradient are"
    ),
    "return x / x.norm()": "The quotient and its gradient are NaN when `x` is all zeros.",
    "return y / x.norm()": "The quotient and its gradient are not finite when `x` is all zeros.",
    "return y / (torch.sqrt((x * x).sum()) + 1e-3)": "The guard comes after the square root, so "
    "the gradient is NaN when `x` is all zeros.",
    "total = (x * x).sum(); return torch.pow(total, 0.5)": (
        "The gradient is NaN when `x` is all zeros, which makes `total` zero."
    ),
    "return torch.pow((x * x).sum(), 0.5)": "The gradient is NaN when `x` is all zeros.",
    "return (x * (y > 0)).sum() / (y > 0).sum()": (
        "The result is NaN when no element satisfies `y > 0`."
    ),
    "kept = y > 0; return (x * kept).sum() / kept.sum()": (
        "The result is NaN when no element of `kept` is true."
    ),
    "k = torch.exp(-((x - y) ** 2)); return k / k.sum(-1, keepdim=True)": (
        "This divides by a sum of exponentials, so the gradient is NaN when every exponent is so "
        "negative (far below -88) that `exp` rounds to 0."
    ),
    "z = torch.from_numpy(x.detach().numpy() * 2); return z.mean()": (
        "The loss that this function returns is made from this NumPy result, so"
    ),
}


@pytest.mark.parametrize(("line", "start"), MESSAGES.items())
def test_a_message_says_what_breaks_in_the_lines_own_terms(line, start):
    found = check_source(f"import torch\ndef edge_loss(x, y):\n    {line}\n")
    assert {each.message[: len(start)] for each in found} == {start}


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("a +\n    b", "a + b"),
        (
            "-0.5 * (coords[..., d] ** 2) / (sigma[:, d] * sigma[:, d] + offset)",
            "-0.5 * (coords[..., d] ** 2) / (...)",
        ),
        (
            "torch.softmax(logits, dim=-1, dtype=torch.float64)",
            "torch.softmax(logits, dim=-1, ...)",
        ),
        ("x" * 60, "x" * 45 + "..."),
    ],
)
def test_a_long_quote_keeps_its_outline(code, shown):
    assert quoted(code) == f"`{shown}`"
