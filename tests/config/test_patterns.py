from pathlib import PurePosixPath, PureWindowsPath

import pytest

from gradlint.config.patterns import Patterns
from gradlint.settings import ConfigError


def covers(root, glob, path):
    return Patterns.from_setting(root, [glob], "exclude").covers(root / path)


@pytest.mark.parametrize(
    "glob",
    ["old/*", r"old\*", r".\old", r"C:\work\old", "C:/work/old/", r"c:\WORK\old\*.py", "/old"],
)
def test_patterns_on_windows(glob):
    root = PureWindowsPath(r"C:\work")
    assert covers(root, glob, r"old\m.py")
    assert not covers(root, glob, r"new\old\m.py")


@pytest.mark.parametrize(
    ("root", "glob", "folder"),
    [
        (PureWindowsPath(r"C:\work"), r"D:\data\*.py", "D:/data"),
        (PureWindowsPath(r"C:\work"), r"\\host\share\data\*.py", "//host/share/data"),
        (PurePosixPath("/work"), "/data/*.py", "/data"),
        (PurePosixPath("/[work]"), "/[work]/data/*.py", "/[work]/data"),
    ],
)
def test_an_absolute_pattern_matches_its_own_folder_only(root, glob, folder):
    assert covers(root, glob, f"{folder}/m.py")
    assert not covers(root, glob, f"{folder}2/m.py")


def test_an_invalid_pattern_names_its_fault():
    with pytest.raises(ConfigError, match=r"invalid pattern '\[a': a bracket is not closed"):
        covers(PurePosixPath("/work"), "[a", "m.py")


def test_many_stars_do_not_try_every_combination():
    """Git 2.39 itself does not finish this."""
    root, glob = PurePosixPath("/work"), "*a" * 40 + "b"
    assert not covers(root, glob, "a" * 200 + ".py")
    assert covers(root, glob, "a" * 200 + "b")
