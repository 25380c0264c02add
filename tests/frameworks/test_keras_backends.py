"""Keras has one backend in a process, so its tests run again in one for each of the others."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
FILES = (
    "rules/test_fixture_gradients.py",
    "rules/test_fix_contexts.py",
    "frameworks/test_row_gradients.py",
    "frameworks/test_fix_templates.py",
)


@pytest.mark.frameworks
@pytest.mark.parametrize(
    "backend", sorted({"jax", "tensorflow", "torch"} - {os.environ["KERAS_BACKEND"]})
)
def test_keras_on_another_backend(backend):
    selection = ":keras: or keras.ops. or [keras-"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "-k", selection, *(str(TESTS / name) for name in FILES)],
        env={**os.environ, "KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
