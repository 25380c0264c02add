import pytest

import gradlint

HAZARD = "def last(x):\n    return torch.sqrt((x * x).sum())\n"
SHAPES = {
    "recursion": "def f(x, n):\n    return x if n == 0 else f(x / x.exp(), n - 1)\n",
    "mutual recursion": "def f(x):\n    return g(x).log()\ndef g(x):\n    return f(x) + f(x)\n",
    "endless loop": "def f(x):\n    while True:\n        x = (x + 1).sqrt()\n",
    "self-referring constant": "A = B\nB = A + 1\ndef f(x):\n    return x.exp() / A\n",
    "class that is its own base": (
        "class A(B): pass\nclass B(A):\n    def f(self, x):\n        return x / self.y\n"
    ),
    "constructor that builds itself": (
        "class A:\n    def __init__(self):\n        self.a = A()\n        self.b = self.a.b\n"
        "    def forward(self, x):\n        return self.a(x) / self.b\n"
    ),
    "property of itself": "class A:\n    @property\n    def p(self):\n        return 1 / self.p\n",
    "calls that double at each level": "".join(
        f"def f{n}(x):\n    return f{n + 1}(x) / f{n + 1}(x + 1)\n" for n in range(40)
    ),
    "branches in a row": "def f(x, a):\n"
    + "    if a.b > 1:\n        x = x + x.exp()\n" * 500
    + "    return x / a\n",
    "masks in a row": "def f(x):\n"
    + "    x = torch.where(x > 1, x + 1, x * 2)\n" * 500
    + "    return x.log()\n",
    "a long chain": "def f(x):\n" + "    x = x * 2 + 1\n" * 5000 + "    return x.log()\n",
    "lists that double": "def f(x):\n    y = [x]\n"
    + "    y = [y, y]\n" * 60
    + "    return torch.log(y)\n",
    "huge literals": (
        f"def f(x):\n    return x.abs() ** {'9' * 400} / 10 ** 10 ** 10 + x / 1e999 ** 0.5\n"
    ),
}


@pytest.mark.parametrize("code", SHAPES.values(), ids=SHAPES)
def test_the_analysis_ends_and_goes_on(code):
    findings = gradlint.check_source(f"import torch\n{code}{HAZARD}")
    assert (findings[-1].scope, findings[-1].name) == ("last", "sqrt-at-zero")


def test_every_mask_of_a_long_chain_is_reported():
    # Past some 400, the bit sets that stand for a value's ancestors are full.
    body = "    x = torch.where(x > 0, torch.log(x), x)\n" * 450
    assert len(gradlint.check_source(f"import torch\ndef f(x):\n{body}    return x\n")) == 450
