import json
import subprocess
import sys

import pytest
from cli_project import HAZARD

WITH = ("--baseline", "known.json")


@pytest.fixture(autouse=True)
def recorded(project):
    project.write({"src/é.py": HAZARD.replace("sum()", "sum(dim='c')"), "src/b.py": HAZARD})
    assert project.check("--write-baseline", "known.json").returncode == 0


def test_the_file_is_sorted_and_has_no_positions(project):
    document = json.loads(project.read("known.json"))
    assert document["version"] == 1
    assert [entry["file"] for entry in document["findings"]] == ["src/b.py", "src/é.py"]
    assert document["findings"][0] == {
        "file": "src/b.py",
        "code": "GRD101",
        "scope": "f",
        "expression": "torch.sqrt((x * x).sum())",
        "count": 1,
    }


def test_moves_and_a_formatter_change_nothing(project):
    before = project.read("known.json")
    project.write({"src/b.py": "# moved\n\n" + HAZARD.replace("(x * x)", "((x  # why\n*x))")})
    ruff = [sys.executable, "-m", "ruff", "format", "-qn", "--isolated", "--line-length=20", "src"]
    subprocess.run(ruff, cwd=project.root, check=True)
    assert '"c"' in project.read("src/é.py")
    assert project.found(*WITH) == []
    project.check("--write-baseline", "known.json")
    assert project.read("known.json") == before


def test_new_findings_are_reported_and_only_they_are_fixed(project):
    twice = HAZARD.replace("return", "y = torch.sqrt((x * x).sum())\n    return y +")
    project.write({"src/b.py": HAZARD.replace("f(", "g(") + twice})
    assert project.found(*WITH) == ["src/b.py:3 GRD101", "src/b.py:7 GRD101"]
    assert project.found(*WITH, "--fix") == []
    assert project.found("src/b.py") == ["src/b.py:6 GRD101"]


def test_the_setting_works_from_any_folder(project):
    project.write({"gradlint.toml": "baseline = 'known.json'"})
    assert project.found(cwd=project.root / "src") == []
    project.check("--write-baseline", "known.json")
    assert len(json.loads(project.read("known.json"))["findings"]) == 2


def test_a_partial_run_keeps_the_entries_of_other_files(project):
    project.write({"new.py": HAZARD})
    (project.root / "src/é.py").unlink()
    project.check("--write-baseline", "known.json", "new.py")
    files = [entry["file"] for entry in json.loads(project.read("known.json"))["findings"]]
    assert files == ["new.py", "src/b.py"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows(project, encoding):
    project.write({"known.json": project.read("known.json").replace("\n", "\r\n").encode(encoding)})
    assert project.found(*WITH) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "is not valid JSON"),
        ('{"name": "a package"}', "is not a gradlint baseline"),
        ('{"version": 2}', "has format version 2"),
        ('{"version": 1, "findings": [{"file": "a"}]}', "is damaged: entry 1"),
    ],
)
def test_another_file_is_neither_used_nor_overwritten(project, text, message):
    project.write({"known.json": text})
    for flag in ("--baseline", "--write-baseline"):
        done = project.check(flag, "known.json")
        assert (done.returncode, project.read("known.json")) == (2, text)
        assert f"known.json {message}" in done.stderr
