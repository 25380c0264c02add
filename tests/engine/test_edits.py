"""After any edit, an open file has the findings of a fresh check, and the rest is not redone."""

import random

import pytest
from fixture_format import all_cases

from gradlint import Op, Rule, Settings
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, analyse
from gradlint.source import UnreadableSource, text_source

TEXT = """\
import torch
from other import scale
def squares(x):
    y = x * x
    return y.sum()
def length(x):
    y = x + 0
    return torch.sqrt(squares(y))
def floor():
    return 0.0
LOW = floor()
class Net(torch.nn.Module):
    def __init__(self):
        self.w = torch.nn.Parameter(torch.empty(3))
    def reset(self):
        pass
    def forward(self, x):
        y = x / x.norm()
        return (y * y + LOW).sqrt() * scale(x)
def train(net, x):
    z = x
    return z
def last(a, b):
    return (a - b).square().sum().sqrt()
"""


class Editor:
    def __init__(self, folder, rules):
        self.path, self.rules, self.overlays = folder / "m.py", rules, {}
        self.project = Project(self.overlays)
        (folder / "pyproject.toml").touch()
        (folder / "other.py").write_text("def scale(x):\n    return 1\n")

    def findings(self, text, project=None):
        source = self.overlays[self.path] = text_source(text, "m.py", self.path)
        self.project.refresh()
        try:
            return analyse(source, Settings(), self.rules, project or self.project).findings
        except UnreadableSource as error:
            return str(error)

    def assert_as_fresh(self, text):
        found = self.findings(text)
        assert found == self.findings(text, Project()), text
        return found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y = x * x\n", "y = x * x + 1\n"),
        ("y = x * x\n", "y = x * x\n\n    # é\n    y = y * 2\n"),
        ("return y.sum()", "return y.sum()\nextra = 1"),
        ("return y.sum()", "return (y.sum()"),
        ("return 0.0", "return 1.0"),
        ("        pass", "        self.w.data.zero_()"),
        ("z = x\n", "z = x\n    length(z).backward()\n"),
        ("z = x\n", "z = x\n    with torch.no_grad():\n        z = last(z, z)\n"),
        ("z = x\n", "z = x.half()\n    z = z / (z.abs().max() + 1e-9)\n"),
        ("y = x / x.norm()", "y = x  # gradlint: no-grad"),
        ("* scale(x)", "* scale(\n            x)"),
        ("    return (a - b)", "    a = a.exp()\n    return (a - b)"),
    ],
)
def test_an_edit_and_its_undoing(tmp_path, old, new):
    editor = Editor(tmp_path, load_rules())
    first = editor.assert_as_fresh(TEXT)
    assert editor.assert_as_fresh(TEXT.replace(old, new)) != first
    assert editor.assert_as_fresh(TEXT) == first


def test_a_change_on_disk_is_noticed_with_an_edit(tmp_path):
    editor = Editor(tmp_path, load_rules())
    text = TEXT.replace("z = x\n", "z = scale(x).sqrt()\n")
    first = editor.assert_as_fresh(text)
    (tmp_path / "other.py").write_text("def scale(x):\n    return (x * x).sum()\n")
    assert editor.assert_as_fresh(text.replace("x + 0", "x - 0")) != first


def test_only_the_edited_function_and_its_callers_are_checked_again(tmp_path):
    checked = []

    class Spy(Rule):
        code, name, operations = "SPY1", "spy", (Op.SQRT,)

        def check(self, node, facts):
            checked.append(node.frame.function.name)
            return ()

    editor = Editor(tmp_path, [Spy()])
    editor.findings(TEXT)
    assert checked == ["length", "forward", "last"]
    editor.findings(TEXT.replace("y = x * x\n", "y = x * x\n    y = y * 2\n"))
    assert checked[3:] == ["length"]


def test_random_edits_of_the_fixtures(tmp_path):
    chance, editor = random.Random(0), Editor(tmp_path, load_rules())
    cases = [each for each in all_cases() if each.framework == "torch" and not each.other_files]
    for _ in range(6):
        lines = "".join(each.source for each in chance.sample(cases, 6)).splitlines(keepends=True)
        for _ in range(12):
            inner = [at for at, line in enumerate(lines) if line.startswith("    ")]
            at, other = chance.sample(inner, 2)
            lines[at : at + chance.choice((0, 1))] = [lines[other]]
            if isinstance(editor.assert_as_fresh("".join(lines)), str):
                lines[at] = "    pass\n"
