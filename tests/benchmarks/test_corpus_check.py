"""The comparisons behind `make corpus`."""

import json

import pytest
from corpus import ACCURACY, differences, regressions

RECORDED = json.loads(ACCURACY.read_text())


def test_a_new_confidence_is_a_difference():
    kept, low, high = "a.py:1\tGRD101\tlow", "b.py:2\tGRD103\tlow", "b.py:2\tGRD103\thigh"
    assert list(differences({kept, low}, {kept, high})) == [f"appeared\t{high}", f"vanished\t{low}"]


@pytest.mark.parametrize(
    ("kind", "worse"),
    [
        ("real findings", -1),
        ("false findings", 1),
        ("bugs found", -1),
        ("fixes quiet", -1),
        ("hazard sites", -1),
        ("safe sites", 1),
    ],
)
def test_only_a_worse_figure_fails(kind, worse):
    (fault,) = regressions(RECORDED, RECORDED | {kind: RECORDED[kind] + worse})
    assert kind in fault
    assert not list(regressions(RECORDED, RECORDED | {kind: RECORDED[kind] - worse}))
