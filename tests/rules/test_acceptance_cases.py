"""The cases of fixtures/acceptance, which state an outcome and leave the text of the fix open.

`rule` is the one finding expected, and `also` lists others that may stand beside or for it. `fix`
is the kind of fix that must exist. `singular`, `regular`, `wrt` and `dtype` describe the arguments.
"""

import re
import tomllib
from collections import Counter

import pytest
from fixture_format import FIXTURES, Data

from gradlint import Settings, check_source, fix_source

UNSAFE = Settings(unsafe_fixes=True)


def read_all():
    for path in sorted((FIXTURES / "acceptance").glob("*.toml")):
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        for case in table["case"]:
            source = f"{case.get('prelude', table['prelude'])}\n\n{case['source']}"
            whole = {**case, "source": source, "framework": table["framework"]}
            yield pytest.param(whole, id=f"{path.stem}:{case['id']}")


def comments(source):
    return Counter(re.findall(r"#.*", source))


CASES = list(read_all())


@pytest.mark.parametrize("case", CASES)
def test_findings_and_fix(case):
    source, rule = case["source"], case.get("rule")
    names = [finding.name for finding in check_source(source)]
    assert bool(names) == bool(rule)
    assert len(names) == len({rule, *case.get("also", ())}.intersection(names))
    if "fix" in case:
        fixed = fix_source(source, Settings(unsafe_fixes=case["fix"] == "unsafe"))
        assert check_source(fixed) == []
        assert not comments(source) - comments(fixed)


@pytest.mark.frameworks
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", [each for each in CASES if "singular" in each.values[0]])
def test_gradients(case, folder):
    import fixture_runs as runs
    import numpy as np
    from autodiff import EAGER, finite, is_mended, runtime

    framework, dtype = runtime(case["framework"]), case.get("dtype", "float32")
    if case["framework"] == "tensorflow" and "keras.ops" in case["source"].replace(" import ", "."):
        framework = runtime("keras")

    def run(text, arguments, mode=EAGER):
        varied = case.get("wrt", range(len(arguments)))
        arrays = [np.asarray(each, float) for each in arguments]
        given = [each if index in varied else Data(each) for index, each in enumerate(arrays)]
        return framework.differentiator(runs.load(text, folder), mode)(*given, dtype=dtype)

    source, singular = case["source"], case["singular"]
    message = " ".join(finding.message for finding in check_source(source))
    assert finite(run(source, singular)) == ("rule" not in case or is_mended(message))
    fixed = fix_source(source, UNSAFE)
    if fixed != source and not check_source(fixed):
        random = np.random.default_rng(0)
        regular = case.get("regular") or [random.uniform(0.2, 0.6, np.shape(x)) for x in singular]
        tolerance = 2e-2 if dtype == "float16" else 1e-4
        runs.assert_same(run(source, regular), run(fixed, regular), tolerance)
        for mode in {*framework.modes[:2]} - {"script"}:
            assert finite(run(fixed, singular, mode)), mode
