"""What users stored with the first release keeps silencing its hazard, where that has moved."""

import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[2] / "fixtures" / "released" / "project"


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED, project.root, dirs_exist_ok=True)
    return project


def test_its_baseline_and_comments_still_silence_everything(released):
    assert released.found("--baseline", "baseline.json") == []


def test_without_the_baseline_its_hazards_are_reported(released):
    assert {each.partition(":")[0] for each in released.found()} == {"accepted.py"}
