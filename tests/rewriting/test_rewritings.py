"""A seeded sample of what `benchmarks/rewriting.py` tries in full."""

import random

import pytest
from rewritings import CHANGED, FRAMEWORKS, KEPT, all_rewritings, outcome

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("framework", [*FRAMEWORKS, "xp"])
def test_a_verdict_survives_other_words(framework, tmp_path):
    written = [each for each in all_rewritings() if each.framework == framework]
    sample = random.Random(0).sample(written, min(100, len(written)))
    outcomes = [(outcome(each, tmp_path), each) for each in sample]
    changed = [f"{each.case.id}: {each.kind}" for result, each in outcomes if result == CHANGED]
    kept = sum(result == KEPT for result, _ in outcomes)
    assert kept >= 0.95 * (kept + len(changed)) > 0, changed
