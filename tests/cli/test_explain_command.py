import json

import pytest
from cli_project import HAZARD

SOURCE = """\
import torch

def f(x, mask, eps=1e-6):
    s = (x * x).sum(-1)
    plain = torch.sqrt(s)
    guarded = torch.sqrt(s + eps)
    masked = torch.where(mask, torch.log(x), 0)
    logged = torch.sqrt(s).item()
    both = x / x.mean() + x.norm()
    ignored = torch.sqrt(s)  # gradlint: ignore[GRD101]
    return plain + guarded + masked + logged + both + ignored
"""


def explain(project, place, *flags):
    done = project.run("explain", place, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        (5, ["`s` lies in [0, inf)", "one may be taken", "reported: GRD101", "an ordinary input"]),
        (
            6,
            [
                "[1e-06, inf)",
                "verdict   not reported",
                "a.py:6:26: it cannot reach",
                "its default is 1e-06",
            ],
        ),
        (7, ["logarithm", "reported: GRD201 single-where at a.py:7:14"]),
        (8, ["none is taken", "verdict   not reported", "a.py:8:14: the result ends here"]),
        (9, ["hidden without --strict: GRD103", "in PyTorch this has a finite gradient"]),
        (10, ["hidden by a comment: GRD101"]),
    ],
)
def test_each_verdict_comes_with_its_reasons(project, row, phrases):
    project.write({"a.py": SOURCE})
    text = explain(project, f"a.py:{row}")
    assert [each for each in phrases if each not in text] == [], text


def test_a_line_without_such_an_operation_gets_a_sentence(project):
    project.write({"a.py": SOURCE})
    assert explain(project, "a.py:4") == ("gradlint knows of no risky operation at a.py:4.\n")


def test_a_column_chooses_one_operation(project):
    project.write({"a.py": SOURCE})
    assert explain(project, "a.py:9").count("verdict") == 2
    assert explain(project, "a.py:9:27").startswith("a.py:9:27: norm in `f`\n")


def test_settings_and_the_baseline_count(project):
    project.write({"a.py": SOURCE})
    assert "reported: GRD103" in explain(project, "a.py:9", "--strict")
    project.check("--write-baseline", "accepted.json")
    project.write({"gradlint.toml": 'baseline = "accepted.json"\nignore = ["GRD201"]'})
    assert "hidden by the baseline" in explain(project, "a.py:5")
    assert "hidden as its rule is not selected" in explain(project, "a.py:7")
    assert "reported" in explain(project, "a.py:7", "--isolated")


def test_the_graph(project):
    project.write({"a.py": HAZARD})
    assert explain(project, "a.py:3", "--graph").endswith(
        "f:\n  %1 = mul(x, x)  # line 3\n  %2 = sum(%1)  # line 3\n  %3 = sqrt(%2)  # line 3\n"
    )


def test_a_notebook_cell(project):
    cell = {"cell_type": "code", "metadata": {}, "source": HAZARD, "outputs": []}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    project.write({"a.ipynb": json.dumps(notebook)})
    assert explain(project, "a.ipynb:1:3").startswith("a.ipynb:cell 1:3:12: square root")


@pytest.mark.parametrize(
    ("place", "message"),
    [("a.py", "is not a place"), ("absent.py:1", "absent.py: "), ("broken.py:1", "broken.py: ")],
)
def test_bad_input_is_named(project, place, message):
    project.write({"a.py": HAZARD, "broken.py": "def f(:\n"})
    done = project.run("explain", place)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


HELPERS = """\
import torch
import vendor
def _root(s):
    return torch.sqrt(s)
def length(v):
    return _root((v * v).sum())
def double(v):
    return vendor.scale(2 * v)
"""
CALLS = """\
from ops import double, length as size
import vendor
def f(a, b):
    first = size(a - b)
    second = double(a)
    return vendor.mix(first, len(second))
"""


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        (4, ["a.py:4:13: call of `size`", "ops.py:6:12: square root", "in that file: GRD101"]),
        (5, ["looked inside", "unchecked it calls `vendor.scale`"]),
        (6, ["a.py:6:12: call of `vendor.mix`", "did not look inside"]),
    ],
)
def test_a_call_is_looked_into_or_said_to_be_unchecked(project, row, phrases):
    project.write({"a.py": CALLS, "ops.py": HELPERS})
    text = explain(project, f"a.py:{row}")
    assert [each for each in phrases if each not in text] == [], text
    assert text.count("call of") == 1


def test_a_layers_forward_is_looked_into(project):
    layer = (
        "class Gap(torch.nn.Module):\n    def forward(self, x):\n        return x.var().sqrt()\n"
    )
    project.write({"a.py": f"import torch\n{layer}def f(x):\n    gap = Gap()\n    return gap(x)\n"})
    text = explain(project, "a.py:7")
    assert ("a.py:4:16: square root" in text, "reported: GRD101" in text) == (True, True)


@pytest.mark.parametrize(
    ("value", "is_infinite"),
    [
        ("torch.log(torch.relu(y))", True),
        ("torch.rsqrt(torch.relu(y))", True),
        ("torch.sqrt(torch.relu(y))", False),
        ("torch.log(torch.relu(y) + 1)", False),
    ],
)
def test_a_finite_gradient_does_not_make_an_infinite_value_safe(project, value, is_infinite):
    project.write({"a.py": f"import torch\ndef f(y):\n    return {value}\n"})
    text = explain(project, "a.py:3")
    assert ("can be infinite" in text, "  safe " in text) == (is_infinite, not is_infinite)
