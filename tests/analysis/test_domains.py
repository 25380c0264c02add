"""Joining two values' facts loses knowledge, and never depends on their order."""

from itertools import product

import pytest

from gradlint import Cause, Reason
from gradlint.analysis.domains.evidence import Evidence, Witness
from gradlint.analysis.domains.passage import Passage
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.search import Answer, search
from gradlint.ops.intervals import INF, Range

WHY = Reason.ruled_out(None, "a reason")
WITNESSES = [Witness(Cause.ENERGY, None, how(None, "")) for how in (Reason.made, Reason.unlikely)]
DOMAINS = {
    "range": [Range(-INF, 0.0), Range(1.0, 2.0), Range(-3.0, 3.0, 1.0), Range(0.0, 0.0)],
    "structure": [Structure(*each) for each in product((None, WHY), repeat=2)],
    "passage": [Passage(*each) for each in product((True, False), (None, WHY))],
    "evidence": [
        Evidence({}),
        *(Evidence({point: each}) for point in (0.0, 1.0) for each in WITNESSES),
        *(Evidence({}, each) for each in WITNESSES),
    ],
}


@pytest.mark.parametrize("values", DOMAINS.values(), ids=DOMAINS)
def test_join_obeys_the_laws(values):
    for x, y, z in product(values, repeat=3):
        assert x.join(y) == y.join(x)
        assert x.join(y).join(z) == x.join(y.join(z))
        assert x.join(y).join(x) == x.join(y)


def test_a_search_that_runs_out_does_not_say_no():
    def successors(number):
        return [number + 1] if number < 9 else []

    assert search(0, successors, 5).finds(lambda each: each == 3) is Answer.YES
    assert search(0, successors, 5).finds(lambda each: each == 7) is Answer.UNKNOWN
    assert search(0, successors, 50).finds(lambda each: each == 70) is Answer.NO
    with pytest.raises(TypeError):
        bool(Answer.UNKNOWN)
