"""The programs of fixtures/safe-fixes get a plain `--fix`, and are run before and after.

In `args`, `T(...)` is a tensor with a gradient and `D(...)` one without. A `must_fix` program is a
textbook idiom, and one with `no_safe_fix` must stay as it is.
"""

import re
import subprocess
import sys
import tomllib

import pytest
from fixture_format import FIXTURES

from gradlint import Settings, check_source, fix_source

CASES = [
    pytest.param({"framework": table["framework"], **case}, id=f"{path.stem}:{case['id']}")
    for path in sorted((FIXTURES / "safe-fixes").glob("*.toml"))
    for table in [tomllib.loads(path.read_text(encoding="utf-8"))]
    for case in table["case"]
]
STYLES = [Settings(), Settings(fix_style="exact")]
LARGEST_GRADIENT = 1e5


def fixes(case):
    return {fix_source(case["source"], settings) for settings in STYLES}


@pytest.mark.parametrize("case", CASES)
def test_what_is_fixed(case):
    source = case["source"]
    for settings in STYLES:
        fixed = fix_source(source, settings)
        assert fix_source(fixed, settings) == fixed
        if case.get("must_fix"):
            assert check_source(source)
            assert check_source(fixed) == []
        if case.get("no_safe_fix"):
            assert fixed == source
        if case.get("keep_preamble"):
            assert fixed.startswith(re.split(r"(?:import|from) (?:jax|keras)", source)[0])


def test_fixed_programs_are_tidy(tmp_path):
    texts = [text for each in CASES for text in fixes(each.values[0])]
    for number, text in enumerate(texts):
        (tmp_path / f"program_{number}.py").write_text(text)
    flags = ["--isolated", "--no-cache", "--select=F,E501", "--ignore=F401", "--line-length=100"]
    done = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *flags, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.frameworks
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_the_promise_holds(case, folder):
    import fixture_runs as runs
    import numpy as np
    from autodiff import finite
    from promise import DTYPES, change, run_program, takes

    framework = "keras" if "from keras import ops" in case["source"] else case["framework"]

    original = runs.load(f"{case['source']}\nentry = f\n", folder)
    for text in fixes(case) - {case["source"]}:
        fixed, is_repaired = runs.load(f"{text}\nentry = f\n", folder), not check_source(text)
        for row in case["inputs"]:
            assert row.get("mode") != "uninstalled", "a fix here may need the framework"
            for dtype in [it for it in row.get("dtypes", ["float32"]) if takes(framework, it)]:
                old, new = (
                    run_program(framework, each, row["args"], dtype, row.get("mode"))
                    for each in (original, fixed)
                )
                assert change(old, new, DTYPES[dtype][0]) is None, (row, dtype, text)
                if row.get("stays_nan"):
                    assert np.isnan(new[0][np.isnan(old[0])]).all(), (row, text)
                if row.get("trigger") and is_repaired:
                    assert finite(new), (row, dtype, text)
                    assert all(np.abs(each).max() <= LARGEST_GRADIENT for each in new[1:])
