"""Runs the installed gradlint, as a user would."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from releases import CORPUS

CHECK = [sys.executable, "-m", "gradlint", "check", "--isolated"]


def findings(paths: Iterable[Path], *flags: str) -> list[dict]:
    """Return the findings of some files or folders, with names relative to the corpus."""
    command = [*CHECK, "--no-cache", "--output-format", "json", *flags, *map(str, sorted(paths))]
    done = subprocess.run(command, cwd=CORPUS, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"{done.stderr[-2000:]}\ngradlint exited {done.returncode}")
    found = json.loads(done.stdout)
    for finding in found:
        if finding["code"] == "GRD001":
            sys.exit(f"not analysed: {finding['filename']}: {finding['message']}")
    return found
