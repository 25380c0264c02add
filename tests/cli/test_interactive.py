"""`--fix --interactive`, answered on a real terminal."""

import json
import sys

import pexpect
import pytest
from cli_project import FIXED, HAZARD, notebook

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")

QUESTION = "[q]uit: "
TWIN = HAZARD.replace("import torch\n", "").replace("def f", "def g")
UNSAFE = "import torch\ndef f(x):\n    return (x * x).sum().log()\n"


class Terminal:
    def __init__(self, project, *flags):
        arguments = ["-P", "-m", "gradlint", "check", "--fix", "--interactive", *flags]
        options = {"cwd": project.root, "env": {**project.env, "NO_COLOR": "1"}, "timeout": 120}
        self.process = pexpect.spawn(sys.executable, arguments, encoding="utf-8", **options)

    def wait(self, question=QUESTION):
        self.process.expect_exact(question)
        return self.process.before

    def answer(self, text, question=QUESTION):
        shown = self.wait(question)
        self.process.sendline(text)
        return shown

    def end(self):
        self.process.expect(pexpect.EOF)
        self.process.close()
        return self.process.exitstatus, self.process.before


def test_each_fix_is_shown_and_then_applied_or_skipped(project):
    project.write({"a.py": HAZARD + TWIN, "b.py": UNSAFE})
    terminal = Terminal(project)
    first = terminal.answer("y")
    assert "+     return _safe_sqrt((x * x).sum())" in first
    assert "Safe: " in first
    second = terminal.answer("what?")
    assert "def _safe_sqrt" not in second, "it is worked out from the file as it is by then"
    assert "n - skip" in terminal.answer("n")
    unsafe = terminal.answer("Y")
    assert "values below that limit are raised" in unsafe
    assert "Unsafe: " in unsafe
    status, rest = terminal.end()
    assert (status, "(2 fixed, 1 remaining)" in rest) == (1, True)
    assert project.read("a.py") == FIXED + TWIN
    assert "clamp" in project.read("b.py")


@pytest.mark.parametrize(("key", "status"), [("q\n", 1), ("\x04", 1), ("\x03", 130)])
def test_what_was_accepted_outlives_a_quit_or_an_interrupt(project, key, status):
    project.write({"a.py": HAZARD + TWIN, "b.py": HAZARD})
    terminal = Terminal(project)
    terminal.answer("y")
    terminal.wait()
    terminal.process.send(key)
    assert terminal.end()[0] == status
    assert (project.read("a.py"), project.read("b.py")) == (FIXED + TWIN, HAZARD)


@pytest.mark.parametrize(
    ("ending", "reason", "above", "after"),
    [
        ("", "x is {never} 0, é", "", "  # gradlint: ignore[sqrt-at-zero] x is {never} 0, é"),
        ("", "a unit " * 6 + "x", f"    # gradlint: ignore[sqrt-at-zero] {'a unit ' * 6}x\n", ""),
        (
            "  # gradlint: ignore[GRD002] a",
            "b",
            "",
            "  # gradlint: ignore[GRD002, sqrt-at-zero] a; b",
        ),
    ],
)
def test_ignoring_writes_the_reason(project, ending, reason, above, after):
    project.write({"a.py": f"{HAZARD[:-1]}{ending}\n"})
    terminal = Terminal(project)
    terminal.answer("i")
    terminal.answer("", "harmless? ")
    assert "needs a reason" in terminal.answer("i")
    terminal.answer(reason, "harmless? ")
    assert terminal.end()[0] == 0
    assert project.read("a.py") == HAZARD[:-1].replace("    ret", f"{above}    ret") + f"{after}\n"


def test_a_file_that_changes_during_the_question_is_left_alone(project):
    project.write({"a.py": HAZARD, "b.py": HAZARD})
    terminal = Terminal(project)
    terminal.wait()
    project.write({"a.py": HAZARD + TWIN})
    terminal.process.sendline("y")
    assert "changed after it was read" in terminal.answer("y")
    assert terminal.end()[0] == 2
    assert (project.read("a.py"), project.read("b.py")) == (HAZARD + TWIN, FIXED)


def test_answers_may_be_piped_and_the_report_stays_clean(project):
    twice = HAZARD + HAZARD.splitlines(keepends=True)[-1].replace("return", "y =")
    twice = twice.replace("return", "z =") + "    return y + z\n"
    project.write({"a.ipynb": notebook(HAZARD), "b.py": UNSAFE, "c.py": twice})
    flags = ["--fix", "-i", "--no-unsafe-fixes", "--output-format", "json"]
    done = project.check(*flags, stdin=b"y\r\nn\ny\n")
    assert [each["filename"] for each in json.loads(done.stdout)] == ["b.py", "c.py"]
    assert "z = torch.sqrt((x * x).sum())\n    y = _safe_sqrt(" in project.read("c.py")


@pytest.mark.parametrize("flags", [[], ["--fix", "--diff"], ["--fix", "-"]])
def test_it_needs_files_to_fix(project, flags):
    done = project.check("--interactive", *flags)
    assert (done.returncode, "--interactive" in done.stderr) == (2, True)
