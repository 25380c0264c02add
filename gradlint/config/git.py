"""Runs git for an answer. Only commands that change nothing are asked."""

from __future__ import annotations

import os
from pathlib import Path
from typing import BinaryIO

SUBMODULE_MODE = "160000"
# A hook gets these for its own repository, and they are wrong for one inside it.
_OF_ONE_REPOSITORY = ("GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")


class GitError(Exception):
    """Its message is git's own, on one line."""


def git(folder: Path, *arguments: str, stdin: str = "", into: BinaryIO | None = None) -> str:
    """Return the output of a command, unless that goes `into` a file."""
    import subprocess

    try:
        done = subprocess.run(
            # With `core.fsmonitor` a repository's own settings could make git start a program.
            ["git", "-c", "core.fsmonitor=", *arguments],
            cwd=folder,
            env={k: v for k, v in os.environ.items() if k not in _OF_ONE_REPOSITORY},
            input=stdin.encode(),
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise GitError(" ".join(done.stderr.decode(errors="replace").split()))
    return os.fsdecode(done.stdout or b"")
