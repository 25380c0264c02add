"""The analyser against the frameworks themselves. `benchmarks/differential.py` runs far more."""

import pytest
from differential_campaign import Tally, check_by_running, generate
from differential_outcomes import Property
from program_vocabulary import Vocabulary

pytestmark = pytest.mark.frameworks


# JAX compiles each primitive at its first use, so a program costs more there.
@pytest.mark.parametrize(("framework", "count"), [("torch", 250), ("jax", 80), ("tensorflow", 150)])
def test_the_analyser_agrees_with_the_framework(framework, count):
    from framework_runners import runner_for

    programs = generate(Vocabulary(framework, runner_for(framework).accepts), count)
    tally = Tally()
    for program in programs:
        tally.add(program, check_by_running)
    assert not tally.faults, "\n\n".join(tally.reports(3))
    assert len(programs) == count
    for property_ in (Property.RANGES, Property.SAFETY, Property.TRIGGERS, Property.FIXES):
        excused = sum(n for (each, _), n in tally.excused.items() if each is property_)
        assert tally.checks[property_] - excused > count / 10, f"too few checks that {property_}"
