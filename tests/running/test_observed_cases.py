"""The training programs of fixtures/runs, and a fixture of each rule, under the real probe."""

import json
import os
import subprocess
import sys
from functools import cache

import pytest
import run_cases
from run_cases import faults, read_runs

# Each runs in a process of its own, since the probe's patches stay.
SUITES = [
    ("torch", "torch"),
    ("jax", "jax"),
    ("tensorflow", "tensorflow"),
    *(("keras", backend) for backend in ("torch", "jax", "tensorflow")),
    ("rules", "jax"),
]


@cache
def seen_in(kind, backend):
    done = subprocess.run(
        [sys.executable, run_cases.__file__, "--json", kind],
        env={**os.environ, "KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("kind", "backend", "case"),
    [
        pytest.param(kind, backend, case, id=f"{kind}-{backend}-{case.name}")
        for kind, backend in SUITES
        for case in read_runs(kind)
    ],
)
def test_a_run_shows_what_its_case_says(kind, backend, case):
    seen = seen_in(kind, backend)[case.name]
    assert list(faults(case, seen)) == [], seen["text"]
