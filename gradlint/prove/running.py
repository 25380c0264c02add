"""Runs a script in another interpreter, away from the user's files."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from gradlint.prove.isolation import isolated_environment
from gradlint.prove.script import CONFIRMED, REFUTED
from gradlint.prove.terms import NoProof

_MISSING = re.compile(r"^ModuleNotFoundError: No module named '([\w.]+)'", re.MULTILINE)
_SHOWN_ERROR_LINES = 6


class Verdict(NamedTuple):
    is_confirmed: bool
    output: str
    conclusion: str
    """The line of the output that says so."""


def interpreter(name: str | None) -> str:
    """Return the path of the Python that is named, or else of the active environment's."""
    if name is None:
        folders = (os.environ.get(variable) for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"))
        found = next(filter(None, (_python_in(each) for each in folders if each)), sys.executable)
    elif (found := shutil.which(name) or _python_in(name) or "") == "":
        raise NoProof(f"--python: `{name}` is neither an interpreter nor an environment.")
    # Links stay, since the path of a virtual environment's Python is what selects it.
    return str(Path(found).absolute())


def _python_in(folder: str) -> str | None:
    places = (Path(folder, "bin", "python"), Path(folder, "Scripts", "python.exe"))
    return next(filter(None, map(shutil.which, (*places, Path(folder, "python.exe")))), None)


def run_script(script: str, python: str, seconds: float) -> Verdict:
    with tempfile.TemporaryDirectory(prefix="gradlint-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "proof.py")
        path.write_text(script, encoding="utf-8")
        try:
            done = subprocess.run(
                [python, str(path)],
                cwd=folder,
                env=isolated_environment(Path(folder)),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise NoProof(
                f"The script did not finish in {seconds:g} seconds. --timeout allows it more."
            ) from None
        except OSError as error:
            raise NoProof(f"{python} cannot be started: {error.strerror}.") from None
    if verdict := read_verdict(done.returncode, done.stdout):
        return verdict
    if missing := _MISSING.findall(done.stderr):
        raise NoProof(
            f"`{missing[-1]}` is not installed for {python}. "
            "Install it, or name another interpreter with --python."
        )
    details = done.stderr.strip().splitlines()[-_SHOWN_ERROR_LINES:]
    summary = f"The script ended with status {done.returncode} and no verdict in {python}."
    raise NoProof("\n".join([summary, *details]))


def read_verdict(status: int, output: str) -> Verdict | None:
    """Return what a script concluded. A crash has a status too, so it must also have said so."""
    word = {0: CONFIRMED, 1: REFUTED}.get(status)
    said = [line for line in output.splitlines() if word and line.startswith(f"{word}: ")]
    return Verdict(status == 0, output, said[-1]) if said else None
