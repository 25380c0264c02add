"""What a rule pack's stated confidence, and a run, do to a verdict."""

import pytest

from gradlint.finding import Confidence, Place, Position
from gradlint.policy.confidence import verdict
from gradlint.reasons import Why

PLACE = Place("a.py", None, Position(1, 1), Position(1, 2))


@pytest.mark.parametrize(
    ("reasons", "activity", "stated", "expected"),
    [
        ([], Why.DIFFERENTIATED, None, "medium"),
        ([], Why.OFFERED, "high", "high"),
        ([], Why.OFFERED, "low", "low"),
        ([], Why.UNTRAINED_CLASS, "high", "low"),
        ([], Why.UNUSED, "high", "low"),
        ([Why.EXACT_ZEROS], Why.DIFFERENTIATED, None, "high"),
        ([Why.EXACT_ZEROS], Why.DIFFERENTIATED, "medium", "medium"),
        ([Why.EXACT_ZEROS], Why.OFFERED, None, "medium"),
        ([Why.EXACT_ZEROS, Why.VARIED], Why.DIFFERENTIATED, None, "high"),
        ([Why.EXACT_ZEROS, Why.NAME], Why.DIFFERENTIATED, None, "low"),
        ([Why.NO_EVIDENCE], Why.UNUSED, None, None),
        ([Why.EXACT_ZEROS, Why.EPSILON], Why.DIFFERENTIATED, "high", None),
        ([Why.EPSILON, Why.OBSERVED], Why.UNUSED, "low", "high"),
    ],
)
def test_verdict(reasons, activity, stated, expected):
    reasons = [each.at(PLACE) for each in reasons]
    assert verdict(reasons, activity.at(PLACE), stated and Confidence(stated)) == expected
