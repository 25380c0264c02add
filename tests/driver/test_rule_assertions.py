"""`gradlint.testing.assert_rule` fails for each way in which a rule can be wrong."""

import pytest

from gradlint import Settings
from gradlint.driver.registry import load_rules
from gradlint.testing import assert_rule

RULE = next(type(each) for each in load_rules() if each.code == "GRD101")
HAZARD = "import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())"
UNLIKELY = "import torch\ndef f(x):\n    return torch.sqrt(x)  # reported"


def test_it_returns_the_findings_of_that_rule_alone():
    code = f"{HAZARD}  # reported\ndef g(z):\n    return z.softmax(-1).log()"
    [finding] = assert_rule(RULE, code, fixed="return _safe_sqrt(")
    assert finding.code == "GRD101"
    assert assert_rule(RULE, UNLIKELY, fixed="_safe_sqrt(x)", settings=Settings(strict=True))


@pytest.mark.parametrize(
    ("code", "fixed", "complaint"),
    [
        (HAZARD, None, r"reports lines \[3\], not \[\]"),
        (UNLIKELY, None, r"reports lines \[\], not \[3\]\n.*\[low\]"),
        (f"{HAZARD}  # reported", None, "has a fix"),
        (f"{HAZARD}  # reported", "clamp", "does not write 'clamp'"),
        ("x = 1", "x = 1", "there is no fix"),
    ],
)
def test_it_says_what_differs(code, fixed, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_rule(RULE, code, fixed=fixed)
