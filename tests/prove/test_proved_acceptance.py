"""Every acceptance case of a 1xx to 4xx rule that has a singular input is confirmed.

A hazard of older versions is refuted where a newer one is installed.
"""

import re
import tomllib
from pathlib import Path

import pytest
from proving import assert_confirms, proofs, run

from gradlint.driver.registry import load_catalogue

FOLDER = Path(__file__).parents[2] / "fixtures" / "acceptance"
RULES = {name for code, name in load_catalogue().items() if re.match("GRD[1-4]", code)}


def cases():
    for path in sorted(FOLDER.glob("*.toml")):
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        for case in table["case"]:
            if case.get("rule") in RULES and "singular" in case:
                source = f"{case.get('prelude', table['prelude'])}\n\n{case['source']}"
                yield pytest.param(source, "fix" in case, id=f"{path.stem}:{case['id']}")


CASES = list(cases())


def test_the_cases_are_there():
    assert {each.id.partition(":")[0] for each in CASES} == {"jax", "tensorflow", "torch"}


@pytest.mark.parametrize(("source", "has_fix"), CASES)
def test_a_script_is_built(source, has_fix):
    built = proofs(source)
    assert built
    for each in built:
        assert ("def with_fix" in each.script) == (each.finding.fix is not None)
    assert not has_fix or any(each.finding.fix for each in built)


@pytest.mark.frameworks
@pytest.mark.parametrize(("source", "has_fix"), CASES)
def test_the_script_confirms(source, has_fix):
    from autodiff import is_mended

    built = proofs(source)
    assert built
    for each in built:
        if is_mended(each.finding.message):
            assert "the gradient is finite as written" in run(each.script).output
        else:
            assert_confirms(each.script)
