import os

import pytest
from cli_project import CALLER, FIXED, HAZARD, HELPER, LOGARITHM, rule_class

SAFE_HELPER = HELPER.replace("sum()", "sum() + 1.0")


def imports_of(project, *arguments):
    done = project.check(*arguments, env=project.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("output_format", ["full", "json"])
def test_a_cached_run_says_the_same_without_the_slow_imports(project, output_format):
    project.write({"m.py": HAZARD})
    cold, loaded = imports_of(project, "--output-format", output_format)
    assert "gradlint.engine" in loaded
    warm, loaded = imports_of(project, "--output-format", output_format)
    assert warm == cold
    assert not loaded & {
        "gradlint.engine",
        "gradlint.rulebook",
        "libcst",
        "rich",
        "multiprocessing",
    }


def test_content_counts_and_not_the_clock(project):
    project.write({"m.py": HAZARD})
    status = (project.root / "m.py").stat()
    assert project.found() == ["m.py:3 GRD101"]
    project.write({"m.py": HAZARD.replace("sqrt", "tanh")})
    os.utime(project.root / "m.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.found() == []


def test_a_helper_that_appears_changes_or_goes_updates_its_caller(project):
    project.write({"caller.py": CALLER})
    assert project.found("caller.py") == []
    for helper, expected in [(b"\xff", 0), (HELPER, 1), (SAFE_HELPER, 0), ("(", 0), (HELPER, 1)]:
        project.write({"helper.py": helper})
        assert project.found("caller.py") == ["caller.py:4 GRD101"] * expected
    (project.root / "helper.py").unlink()
    assert project.found("caller.py") == []


def test_settings_and_the_working_directory_count(project):
    project.write({"sub/m.py": HAZARD})
    assert project.found() == ["sub/m.py:3 GRD101"]
    assert project.found(cwd=project.root / "sub") == ["m.py:3 GRD101"]
    project.write({"gradlint.toml": "epsilon = 1e-06\nfix-style = 'epsilon'"})
    assert "1e-6" in project.check().stdout.replace("e-06", "e-6")


def test_a_new_or_edited_rule_pack_counts(project):
    project.write({"m.py": LOGARITHM})
    assert project.check("--exit-zero").returncode == 0
    project.install_pack({"pack.py": rule_class()})
    assert project.check("--exit-zero", "--extend-select", "own-rule").returncode == 0
    project.install_pack({"pack.py": rule_class(check="raise KeyError('edited')")})
    assert "KeyError: 'edited'" in project.check().stderr


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"GRD101", b"GRD102")],
    ids=["empty", "cut", "altered"],
)
def test_a_damaged_cache_costs_only_time(project, damage):
    project.write({"m.py": HAZARD})
    expected = project.findings()
    for entry in project.cache.glob("*.entry"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert project.findings() == expected


def test_a_cache_that_cannot_be_written_costs_only_time(project):
    project.write({"m.py": HAZARD, project.cache: "a file in the folder's place"})
    assert project.found() == ["m.py:3 GRD101"]


def test_runs_can_share_a_cache_at_once(project):
    project.write({f"m{number}.py": HAZARD for number in range(20)})
    runs = [project.start("check") for _ in range(3)]
    outputs = {run.communicate() for run in runs}
    assert outputs == {(project.check().stdout.encode(), b"")}


def test_no_cache_leaves_no_trace(project):
    project.write({"m.py": HAZARD})
    assert project.found("--no-cache") == ["m.py:3 GRD101"]
    assert not project.cache.exists()


def test_a_cached_finding_is_still_fixed(project):
    project.write({"m.py": HAZARD})
    project.check()
    assert project.found("--fix") == []
    assert project.read("m.py") == FIXED
    project.write({"m.py": HAZARD})
    assert project.found() == ["m.py:3 GRD101"]


def test_only_old_entries_are_pruned(project):
    old, foreign = project.cache / f"{'0' * 32}.entry", project.cache / "notes.txt"
    project.write({"m.py": "", old: "", foreign: ""})
    for path in (old, foreign):
        os.utime(path, (0, 0))
    project.check()
    assert (old.exists(), foreign.exists()) == (False, True)


def test_a_new_caller_in_another_file_reaches_the_cache(project):
    project.write({"pyproject.toml": "", "shape.py": HAZARD})
    assert project.found("shape.py") == ["shape.py:3 GRD101"]
    project.write({"pick.py": "from shape import f\ndef best(x):\n    return f(x).argmax()\n"})
    assert project.found("shape.py") == []
    (project.root / "pick.py").unlink()
    assert project.found("shape.py") == ["shape.py:3 GRD101"]


@pytest.mark.parametrize("unreadable", [b"def measure(:\n", b"\xff\xfe\x00"])
def test_a_mended_helper_reaches_the_cache(project, unreadable):
    project.write({"loss.py": CALLER, "helper.py": unreadable})
    assert project.found("loss.py") == []
    project.write({"helper.py": HELPER})
    assert project.found("loss.py") == ["loss.py:4 GRD101"]
