"""The fixes, run by LibCST's own tool."""

import subprocess
import sys

import libcst
from cli_project import CALLER, HAZARD, HELPER
from libcst.codemod import CodemodContext

from gradlint import fix_source
from gradlint.codemod import Fix

UNSAFE = "import torch\ndef f(x):\n    return torch.acos(x.clamp(-1, 1))\n"


def codemod(project, *arguments):
    command = [sys.executable, "-m", "libcst.tool", "codemod", "-x", "gradlint.codemod.Fix"]
    flags = ["--no-format", "--hide-progress", "-j", "1", *arguments, "."]
    return subprocess.run(
        [*command, *flags], cwd=project.root, env=project.env, capture_output=True, text=True
    )


def test_it_writes_what_check_fix_writes(project):
    files = {
        "a.py": HAZARD.replace("\n", "\r\n"),
        "b.py": CALLER,
        "helper.py": HELPER,
        "c.py": UNSAFE,
    }
    project.write(files)
    project.check("--fix")
    expected = {name: project.read(name) for name in files}
    assert expected["b.py"] != CALLER
    project.write(files)
    done = codemod(project)
    assert done.returncode == 0, done.stderr
    assert {name: project.read(name) for name in files} == expected
    assert "c.py:3:12: GRD105" in done.stderr


def test_it_takes_flags_and_settings(project):
    project.write({"a.py": HAZARD, "c.py": UNSAFE, "gradlint.toml": 'ignore = ["GRD101"]'})
    assert codemod(project, "--unsafe-fixes").returncode == 0
    assert project.read("a.py") == HAZARD
    assert "1 - 1e-7" in project.read("c.py")


def test_it_transforms_a_module_that_is_no_file():
    fixed = Fix(CodemodContext()).transform_module(libcst.parse_module(HAZARD))
    assert fixed.code == fix_source(HAZARD) != HAZARD
