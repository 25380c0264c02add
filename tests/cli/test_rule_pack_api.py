"""What a pack can do: all that the built-in rules can, and add rows."""

from pathlib import Path

import pytest
from cli_project import HAZARD, LOGARITHM, rule_class

ROOT = Path(__file__).parents[2]


def test_the_example_pack_of_the_first_release_works_unchanged(project):
    project.install_pack({"pack.py": (ROOT / "fixtures/released/acme_gradlint.py").read_text()})
    project.write({"a.py": "import torch\ndef f(x, y):\n    return x / torch.relu(y)\n"})
    (finding,) = project.findings()
    assert (finding["code"], finding["confidence"]) == ("ACM101", "high")
    assert finding["trigger"] == "the input is negative"
    assert finding["fix"]["applicability"] == "unsafe"
    project.check("--fix", "--unsafe-fixes")
    assert "x / torch.relu(y).clamp(min=1e-12)" in project.read("a.py")


@pytest.mark.parametrize(
    ("keywords", "applicability"),
    [
        ("", "unsafe"),
        ("safe=True", "safe"),
        ("safe=True, cost='small values move'", "unsafe"),
        ("safe=True, also=(Floor(node, index=1),)", "unsafe"),
    ],
)
def test_a_fix_is_safe_only_if_its_pack_vouches_for_every_part(project, keywords, applicability):
    rule = rule_class(check=f"yield Hazard(node, 'Always.', repair=Floor(node, {keywords}))")
    pack = f"from gradlint import Floor, Hazard{rule}    operations = [Op.DIV]"
    project.install_pack({"pack.py": pack})
    project.write({"a.py": "import torch\ndef f(x, y):\n    return torch.exp(x) / torch.exp(y)\n"})
    (finding,) = project.findings("--select", "ABC")
    assert finding["fix"]["applicability"] == applicability


@pytest.mark.parametrize(
    ("module", "code", "source"),
    [
        ("sqrt_at_zero", "GRD101", HAZARD),
        (
            "norm_at_zero",
            "GRD102",
            "import jax.numpy as jnp\ndef f(x):\n    return jnp.linalg.norm(x)\n",
        ),
    ],
)
def test_a_copy_of_a_built_in_rule_works_as_a_pack(project, module, code, source):
    project.write({"a.py": source})
    (original,) = project.findings()
    copy = (ROOT / "rules" / f"{module}.py").read_text()
    copy = copy.replace(code, "ABC1").replace(f'"{original["name"]}"', '"copy"')
    project.install_pack({"pack.py": copy})
    (copied,) = project.findings("--select", "ABC")
    assert copied["code"] == "ABC1"
    for field in ("message", "confidence", "location", "trace", "fix"):
        assert copied[field] == original[field]


ALWAYS = "from gradlint import Hazard; yield Hazard(node, 'Always.')"


def test_a_pack_takes_part_in_merging(project):
    project.write({"a.py": LOGARITHM})
    project.install_pack({"pack.py": rule_class(check=ALWAYS)})
    assert project.found() == ["a.py:3 ABC1", "a.py:3 GRD104"]
    project.install_pack({"pack.py": rule_class(check=ALWAYS) + "    supersedes = ['log-at-zero']"})
    assert project.found() == ["a.py:3 ABC1"]
    assert project.found("--ignore", "ABC") == ["a.py:3 GRD104"]


def test_an_unselected_pack_does_not_run_and_its_comments_stay(project):
    project.install_pack({"pack.py": rule_class(check="return 1 / 0")})
    project.write({"a.py": LOGARITHM.replace("* x", "* x  # gradlint: ignore[own-rule]")})
    assert project.found("--ignore", "ABC") == ["a.py:3 GRD104"]


def rows(functions, framework="torch"):
    return f"from gradlint import Rows\nROWS = Rows({framework!r}, 'acme.nn', {functions!r})\n"


def test_a_pack_adds_rows(project):
    project.write({"a.py": "from acme import nn\ndef f(x):\n    return nn.power(x).sqrt()\n"})
    assert project.found() == []
    project.install_pack({"pack.py": rows({"power(x, dim)": "sum(square(x), axis=dim)"})})
    assert project.found() == ["a.py:3 GRD101"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows({"f(x)": "sqrt(x"}), "in the row for `acme.nn.f`, it does not parse"),
        (rows({"f(x)": "root(x)"}), "`root` is not an operation"),
        (rows({"f(x)": "sqrt(y)"}), "`y` is not a parameter"),
        (rows({"f(x)": "sqrt(x, x)"}), "`sqrt` does not take 2 operands"),
        (rows({"f(x)": "sum(x, dim=0)"}), "`dim` is not an option"),
        (rows({"f(x)": "x[0]"}), "cannot hold Python's `Subscript`"),
        (rows({}, "theano"), "`theano` is not one of torch, jax"),
        (rule_class() + "    supersedes = 'GRD1'", "is a string"),
    ],
)
def test_a_mistake_in_a_pack_is_named(project, text, message):
    project.install_pack({"pack.py": text})
    done = project.check()
    assert done.returncode == 2
    assert message in done.stderr


LIBCST_RULE = """
import libcst as cst
import libcst.matchers as m
from gradlint import Hazard, Op, Replace, Rule

class Own(Rule):
    'Prefer the guarded helper.'
    code, name, operations = "ABC1", "own-rule", [Op.LOG]

    def check(self, node, facts):
        call = facts.code(node)
        if m.matches(call, m.Call(func=m.Attribute(attr=m.Name("log")))):
            new = call.with_changes(func=cst.Name("safe_log"))
            repair = Replace(node, new, ["from acme import safe_log"], safe=True)
            yield Hazard(node, "Use safe_log.", repair=repair)
"""


def test_a_rule_reads_and_returns_libcst_nodes(project):
    project.install_pack({"pack.py": LIBCST_RULE})
    project.write(
        {"a.py": "import torch\ndef f(x):\n    return torch.log(\n        x,  # why\n    )\n"}
    )
    assert project.check("--fix").returncode == 0
    assert project.read("a.py") == (
        "import torch\nfrom acme import safe_log\n"
        "def f(x):\n    return safe_log(\n        x,  # why\n    )\n"
    )
