import json
import subprocess
import sys

import pytest
from cli_project import CALLER, HAZARD, HELPER, notebook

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
    assert project.found("src/b.py") == ["src/b.py:13 GRD101"]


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


def test_a_syntax_error_is_reported_and_never_recorded(project):
    project.write({"new.py": "def (\n"})
    done = project.check("--write-baseline", "known.json")
    assert done.returncode == 1
    assert "new.py:1:5: GRD001" in done.stderr
    assert "GRD001" not in project.read("known.json")


@pytest.mark.parametrize("content", [b"x = = 1\n", b"\xff"])
def test_an_old_entry_for_unreadable_code_accepts_nothing(project, content):
    document = json.loads(project.read("known.json"))
    old = {"file": "new.py", "code": "GRD001", "scope": "", "expression": "", "count": 1}
    document["findings"].append(old)
    project.write({"known.json": json.dumps(document), "new.py": content})
    assert project.found(*WITH) == ["new.py:1 GRD001"]


@pytest.mark.parametrize(
    ("broken", "flags"),
    [
        ({"src/b.py": HAZARD + "def (\n"}, []),
        ({"src/b.py": HAZARD + "def (\n"}, ["--ignore", "GRD001"]),
        ({"src/b.py": b"\xff"}, []),
        ({"helper.py": HELPER + "def (\n"}, []),
        ({"n.ipynb": notebook(HAZARD, HAZARD.replace("f(", "g(") + "def (")}, []),
    ],
    ids=["syntax", "unreported", "bytes", "helper", "cell"],
)
def test_entries_outlast_code_that_cannot_be_read(project, broken, flags):
    cells = notebook(HAZARD, HAZARD.replace("f(", "g("))
    project.write({"caller.py": CALLER, "helper.py": HELPER, "n.ipynb": cells})
    project.check("--write-baseline", "known.json")
    before = project.read("known.json")
    assert len(json.loads(before)["findings"]) == 5
    project.write(broken)
    project.check("--write-baseline", "known.json", *flags)
    assert project.read("known.json") == before


def test_the_entry_of_a_mended_hazard_goes(project):
    project.write({"src/b.py": ""})
    project.check("--write-baseline", "known.json")
    assert [each["file"] for each in json.loads(project.read("known.json"))["findings"]] == [
        "src/é.py"
    ]


def test_concurrent_writers_keep_each_others_entries(project):
    names = [f"m{number}.py" for number in range(10)]
    project.write(dict.fromkeys(names, HAZARD))
    writers = [project.start("check", "--write-baseline", "known.json", name) for name in names]
    for writer in writers:
        writer.communicate()
    assert {writer.returncode for writer in writers} == {0}
    assert project.found(*WITH) == []
    assert not list(project.root.glob(".*"))


def test_what_is_gone_is_counted_and_pruned_without_accepting_what_is_new(project):
    project.write(dict.fromkeys(("deleted.py", "kept.py", "mended.py"), HAZARD))
    project.check("--write-baseline", "known.json")
    assert "gone" not in project.check(*WITH).stdout
    (project.root / "deleted.py").unlink()
    project.write({"mended.py": "x = 1\n", "new.py": HAZARD})
    command = "gradlint check --baseline known.json --prune-baseline"
    for _ in ("analysed", "from the cache"):
        said = project.check(*WITH).stdout
        assert f"2 problems in the baseline are gone. To drop them: {command}\n" in said
    done = project.run(*command.split()[1:])
    assert (done.returncode, "Dropped 2 problems" in done.stdout) == (1, True)
    files = [it["file"] for it in json.loads(project.read("known.json"))["findings"]]
    assert files == ["kept.py", "src/b.py", "src/é.py"]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (HAZARD, ["--ignore", "GRD101"]),
        ("import torch\ndef f(x):\n    return torch.sqrt(x)\n", []),
        (HAZARD, ["other.py"]),
    ],
)
def test_an_entry_that_another_run_needs_is_not_pruned(project, text, flags):
    project.write({"m.py": text, "other.py": ""})
    assert "Recorded 3 " in project.check("--strict", "--write-baseline", "known.json").stderr
    assert "Dropped 0 " in project.check(*WITH, "--prune-baseline", *flags).stdout
    project.write({"m.py": "def broken(:\n"})
    assert "Dropped 0 " in project.check(*WITH, "--prune-baseline").stdout


def test_pruning_needs_a_baseline(project):
    project.write({"m.py": HAZARD})
    done = project.check("--prune-baseline")
    assert (done.returncode, "needs --baseline" in done.stderr) == (2, True)


@pytest.mark.parametrize("flags", [(), ("--fix",), ("--diff",)])
def test_the_summary_counts_what_is_hidden_and_says_how_to_get_at_it(project, flags):
    project.write({"gradlint.toml": 'baseline = "known.json"\nfix-style = "epsilon"'})
    note = "Not shown: 2 problems in the baseline. To see or fix them, use --no-baseline.\n"
    for _ in ("analysed", "from the cache"):
        done = project.check(*flags)
        assert (done.returncode, (done.stdout + done.stderr).endswith(note)) == (0, True)
    done = project.check(*flags, "--no-baseline")
    assert "2 problems" in done.stdout + done.stderr
    assert "Not shown" not in done.stdout + done.stderr
    assert ("1e-12" in project.read("src/b.py")) == (flags == ("--fix",))


@pytest.mark.parametrize("flags", [WITH, ("--prune-baseline",)])
def test_no_baseline_goes_with_no_option_that_needs_one(project, flags):
    done = project.check("--no-baseline", *flags)
    assert (done.returncode, "cannot be used with --no-baseline" in done.stderr) == (2, True)
