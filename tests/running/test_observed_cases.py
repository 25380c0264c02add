"""The training programs of fixtures/runs, and a fixture of each rule, under the real probe."""

import json
import os
import subprocess
import sys
from functools import cache

import pytest
import run_cases
from run_cases import faults, read_all

# One process for each backend of Keras, and none of them this one, since the probe's patches stay.
SUITES = {
    "torch": "torch,keras,rules",
    "jax": "jax,keras",
    "tensorflow": "tensorflow,keras",
}


@cache
def seen_in(backend):
    done = subprocess.run(
        [sys.executable, run_cases.__file__, "--json", SUITES[backend]],
        env={**os.environ, "KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("backend", "case"),
    [
        pytest.param(backend, case, id=f"{backend}-{case.name}")
        for backend, kinds in SUITES.items()
        for case in read_all(kinds)
    ],
)
def test_a_run_shows_what_its_case_says(backend, case):
    seen = seen_in(backend)[case.name]
    assert list(faults(case, seen)) == [], seen["text"]
