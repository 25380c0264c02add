import json

import pytest
from cli_project import FIXED, HAZARD

from gradlint import __version__, report
from gradlint.cli.options import FORMATS


def test_version_and_help(project):
    assert project.run("--version").stdout == f"gradlint {__version__}\n"
    assert "Check Python files and notebooks" in project.run("--help").stdout


def test_a_clean_run(project):
    project.write({"m.py": FIXED})
    done = project.check()
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "Checked 1 file. All checks passed!\n"
    assert project.check("--quiet").stdout == ""


@pytest.mark.parametrize(
    "flag", ["--no-cache", "--fix", "--diff", "--add-ignores", "--write-baseline=known.json"]
)
def test_the_summary_counts_the_files(project, flag):
    project.write({"a.py": HAZARD, "b.py": "", "out/c.py": HAZARD, ".gitignore": "out"})
    done = project.check(flag)
    assert "Checked 2 files. " in done.stdout + done.stderr


def test_a_run_over_no_file_claims_no_pass(project):
    project.write({"m.py": HAZARD, ".gitignore": "*"})
    done = project.check()
    assert done.stdout == "Checked 0 files.\n"
    assert "no Python files or notebooks were found" in done.stderr


def test_a_diff_names_the_files_that_it_could_not_read(project):
    project.write({"m.py": HAZARD + "def (\n"})
    done = project.check("--diff")
    assert done.stdout == ""
    assert done.stderr.startswith("m.py:4:5: GRD001")


def test_findings_and_the_summary(project):
    project.write({"m.py": HAZARD})
    done = project.check()
    assert done.returncode == 1
    assert done.stdout.startswith("m.py:3:12: GRD101 sqrt-at-zero")
    assert done.stdout.endswith("Found 1 problem.\n1 can be fixed with --fix.\n")
    assert "\x1b" not in done.stdout
    assert project.check("--exit-zero").returncode == 0


def test_a_machine_format_has_standard_output_to_itself(project):
    project.write({"m.py": HAZARD})
    done = project.check("--output-format", "json")
    assert len(json.loads(done.stdout)) == 1
    assert done.stderr.startswith("Checked 1 file. Found 1 problem.")
    assert project.check("--output-format", "json", "-o", "out/report.json").stdout == ""
    assert project.read("out/report.json") == done.stdout


def test_every_format_is_offered():
    assert FORMATS == report.FORMATS


def test_unreadable_files_do_not_stop_the_run(project):
    project.write({"a.py": "x = 1\ndef f(:", "b.py": b"'\xff'", "c.ipynb": "{", "d.py": HAZARD})
    assert project.found(".", "missing.py") == [
        "a.py:2 GRD001",
        "b.py:1 GRD001",
        "c.ipynb:1 GRD001",
        "d.py:3 GRD101",
        "missing.py:1 GRD001",
    ]
    assert "No such file" in project.check(".", "missing.py").stdout
    assert project.found("--ignore", "GRD0") == ["d.py:3 GRD101"]


def test_selection_and_strict(project):
    project.write({"m.py": HAZARD + "def g(x, y):\n    return torch.sqrt(x) + y\n"})
    assert project.found("--select", "single-where, GRD1") == ["m.py:3 GRD101"]
    assert project.found("--select", "GRD2") == []
    assert project.found("--strict") == ["m.py:3 GRD101", "m.py:5 GRD101"]


def test_statistics(project):
    project.write({"a.py": HAZARD, "b.py": HAZARD})
    assert project.check("--statistics").stdout.split()[:2] == ["2", "GRD101"]


def test_standard_input(project):
    project.write({"gradlint.toml": "extend-exclude = ['gen']\nper-file-ignores = {old = ['ALL']}"})
    stdin = HAZARD.encode()
    assert project.found("-", stdin=stdin) == ["-:3 GRD101"]
    assert project.found("--stdin-filename", "gen/m.py", stdin=stdin) == ["gen/m.py:3 GRD101"]
    assert project.found("--stdin-filename", "old/m.py", "-", stdin=stdin) == []
    assert "torch.sqrt((x * x).sum())" in project.check("-", stdin=stdin).stdout
    excluded = project.check("--fix", "--force-exclude", "--stdin-filename=gen/m.py", stdin=stdin)
    assert (excluded.returncode, excluded.stdout) == (0, HAZARD)


def test_an_empty_folder_is_worth_a_warning(project):
    done = project.check()
    assert done.returncode == 0
    assert "no Python files" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--select", "GRD9"], "`--select` names the unknown rule `GRD9`"),
        (["--fix", "--add-ignores"], "--fix cannot be used with --add-ignores"),
        (["-", "m.py"], "Standard input cannot"),
        (["--jobs", "0"], "--jobs"),
        (["--config", "no.toml"], "no.toml: cannot be read"),
        (["--baseline", "no.json"], "Create it with --write-baseline"),
        (["--output-file", "m.py/report"], "m.py"),
        (["--output-file", "m.py"], "is one of the files to check"),
        (["--statistics", "--output-format", "sarif"], "--statistics needs"),
    ],
)
def test_bad_usage(project, arguments, message):
    project.write({"m.py": HAZARD})
    done = project.check(*arguments)
    assert (done.returncode, done.stdout, project.read("m.py")) == (2, "", HAZARD)
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_bad_settings_stop_the_run_before_any_fix(project):
    project.write({"a.py": HAZARD, "z/m.py": "", "z/gradlint.toml": '"strikt\\u001b[2J" = true'})
    done = project.check("--fix")
    assert (done.returncode, project.read("a.py")) == (2, HAZARD)
    assert "z/gradlint.toml: unknown key `strikt\\x1b[2J`. Did you mean `strict`?" in done.stderr


def test_rule_pages(project):
    assert "unused-ignore" in project.run("rule").stdout
    page = project.run("rule", "grd002").stdout
    assert "silences nothing" in page
    assert project.run("rule", "unused-ignore").stdout == page
    unknown = project.run("rule", "unused-ignores")
    assert unknown.returncode == 2
    assert "Did you mean `unused-ignore`?" in unknown.stderr


@pytest.mark.parametrize(
    "line",
    ['print(t"{x!r:>{x}} {x=}")', 'label = t"{x}" t"b"', "type Pair[T = int] = tuple[T, T]"],
)
def test_new_syntax_is_analysed_alike_by_every_python(project, line):
    project.write({"m.py": HAZARD.replace("    return", f"    {line}\n    return") + line})
    assert project.found() == ["m.py:4 GRD101"]
