"""The verdict on a generated program does not depend on how it is written. Needs no framework."""

from unittest.mock import patch

import pytest
from analysed_program import analyse
from differential_campaign import Tally, generate
from differential_outcomes import Property
from program_styles import write
from program_vocabulary import FRAMEWORKS, Vocabulary
from property_invariance import check_invariance

from gradlint import Role
from gradlint.policy import names


def tally_of(programs):
    tally = Tally()
    for program in programs:
        tally.add(program, check_invariance)
    return tally


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_style_changes_no_verdict(framework):
    programs = generate(Vocabulary(framework), 100)
    tally = tally_of(programs)
    assert not tally.faults, "\n\n".join(tally.reports(3))
    reported = [each for each in programs if analyse(write(each.term, framework)).findings]
    assert 10 < len(reported) < 90, "both verdicts must be common for this to say anything"


def test_a_name_that_changes_the_verdict_is_noticed():
    programs = generate(Vocabulary("torch"), 100)
    styled = ("first", "third", "left", "extra")
    with patch.dict(names._MATCHERS, {Role.POSITIVE: lambda node: node.name in styled}):
        faults = tally_of(programs).faults
    assert {property_ for property_, _ in faults} == {Property.INVARIANCE}
