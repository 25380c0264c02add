"""Nothing in a user's files is a command to the runner that reads the log."""

import json
import re
import subprocess

import pytest
from cli_project import FIXED, HAZARD

from gradlint.report import FORMATS

NAMES = ["::warning::x.py", " ::error::x.py", "##[error]x.py", "a###vso[task.complete]x.py"]


def commands(done):
    """Return the lines that a runner obeys. It reads no further in a line that starts with one."""
    lines = (done.stdout + done.stderr).splitlines()
    obeyed = [line for line in lines if re.search(r"^\s*::|##(vso)?\[", line)]
    return [line for line in obeyed if not re.match(r"::(warning|error) title=GRD", line)]


@pytest.mark.parametrize("format", FORMATS)
def test_names_and_code_in_a_report(project, format):
    project.write(dict.fromkeys(NAMES, HAZARD.rstrip() + "  ##[error]in a comment\n"))
    done = project.check("--output-format", format)
    assert "Found 4 problems" in done.stdout + done.stderr
    assert commands(done) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "--write-baseline", "##[error].json", "::error::missing.py"],
        ["check", "--baseline", "##[error].json"],
        ["check", "--no-such-##[error]"],
        ["explain", "##[error]x.py:3"],
        ["explain", "::warning::x.py:3"],
        ["prove", "##[error]x.py:3"],
    ],
    ids=" ".join,
)
def test_names_in_other_output(project, arguments):
    project.write(dict.fromkeys(NAMES, HAZARD))
    done = project.run(*arguments)
    assert re.search(r"\[error\]|::warning::", done.stdout + done.stderr)
    assert commands(done) == []


def test_machines_still_get_the_exact_name(project):
    project.write(dict.fromkeys(NAMES, HAZARD))
    report = json.loads(project.check("--output-format", "json").stdout)
    assert [finding["filename"] for finding in report] == sorted(NAMES)
    assert ",file=##[error]x.py," in project.check("--output-format", "github").stdout
    done = project.check("--diff")
    assert commands(done) == []
    subprocess.run(
        ["git", "apply", "-p0"], input=done.stdout.encode(), cwd=project.root, check=True
    )
    assert {project.read(name) for name in NAMES} == {FIXED}
