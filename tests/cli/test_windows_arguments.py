"""The shells of Windows pass wildcards on as they are."""

import subprocess
import sys
from pathlib import Path

from cli_project import HAZARD

from gradlint.cli.wildcards import expand_wildcards

# Only click is told that this is Windows: `pathlib` would refuse to work.
AS_ON_WINDOWS = """
import os, types, click.core
click.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
from gradlint.cli import main
main()
"""


def test_the_pattern_of_exclude_is_not_expanded(project):
    project.write(dict.fromkeys(["old/a.py", "old/b.py", "new.py"], HAZARD))
    command = [sys.executable, "-c", AS_ON_WINDOWS, "check", "--exclude", "old/*"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
    assert done.stdout.startswith(b"new.py:3:12: GRD101")
    assert b"Checked 1 file." in done.stdout


def test_paths_are_expanded_unless_they_exist(project, monkeypatch):
    project.write(dict.fromkeys(["a.py", "[a].py", "src/deep/b.py"], ""))
    monkeypatch.chdir(project.root)
    paths = expand_wildcards(["src/**/*.py", "[a].py", "*.ipynb"])
    assert [Path(path).as_posix() for path in paths] == ["src/deep/b.py", "[a].py", "*.ipynb"]
