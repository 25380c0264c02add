import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout_without_frameworks(
    kind, tmp_path, gradlint_repository, environment, hazard
):
    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert run(sys.executable, "-m", "venv", "--without-pip", "env").returncode == 0
    python, pip = tmp_path / "env/bin/python", [sys.executable, "-m", "pip"]
    requirement = f"git+{gradlint_repository.as_uri()}"
    if kind == "wheel":
        assert run(*pip, "wheel", "--no-deps", gradlint_repository).returncode == 0
        (requirement,) = tmp_path.glob("*.whl")
    installed = run(*pip, "--python", python, "install", requirement)
    assert installed.returncode == 0, installed.stderr
    assert run(python, "-c", "import torch").returncode == 1

    (tmp_path / "loss.py").write_text(hazard)
    report = run(tmp_path / "env/bin/gradlint", "check", "--output-format", "json", "loss.py")
    assert [(each["code"], bool(each["fix"])) for each in json.loads(report.stdout)] == [
        ("GRD101", True)
    ]
