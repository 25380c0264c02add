import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLISHED_FILES = (".pre-commit-hooks.yaml", "action.yml", "pyproject.toml", "README.md", "LICENSE")


@pytest.fixture(scope="session")
def environment():
    """The caller's variables, but none that would lead git or gradlint back to this checkout."""
    own = ("GIT_", "GITHUB_", "PRE_COMMIT", "PYTHONPATH")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return {**inherited, "GIT_CONFIG_GLOBAL": os.devnull, "NO_COLOR": "1"}


@pytest.fixture(scope="session")
def commit_all(environment):
    def commit(directory):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Snapshot"]):
            subprocess.run(["git", *words], cwd=directory, env=environment, check=True)

    return commit


@pytest.fixture(scope="session")
def gradlint_repository(tmp_path_factory, commit_all):
    """The working tree as one commit: pre-commit sees no untracked file, and pip leaves litter."""
    copy = tmp_path_factory.mktemp("gradlint-repository")
    for name in PUBLISHED_FILES:
        shutil.copy(ROOT / name, copy)
    for name in ("gradlint", "rules"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    commit_all(copy)
    return copy


@pytest.fixture
def hazard():
    return "import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n"
