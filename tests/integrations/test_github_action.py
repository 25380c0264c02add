"""The shell steps of action.yml, run by bash with the variables that a runner sets."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_, INSTALL, CHECK = ACTION["runs"]["steps"]
# Like setup-python's interpreter in a container, it starts only if it can find its libraries.
RELOCATED_PYTHON = """#!/bin/sh
case "$LD_LIBRARY_PATH" in "{libraries}"*) exec "{real}" "$@";; esac
echo "error while loading shared libraries" >&2
exit 127
"""


def run_step(step, context, workspace, variables):
    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)

    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=workspace / expand(step.get("working-directory", ".")),
        env={**variables, **{name: expand(value) for name, value in step["env"].items()}},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def installed(tmp_path_factory, gradlint_repository, environment):
    temp = tmp_path_factory.mktemp("runner temp")
    workspace = tmp_path_factory.mktemp("workspace")
    for name in ("venv.py", "pip.py"):
        (workspace / name).write_text("raise SystemExit('the project was imported')\n")
    variables = {
        **environment,
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(temp),
        "GITHUB_OUTPUT": str(temp / "output"),
        "GITHUB_ACTION_PATH": str(gradlint_repository),
    }
    python = temp / "tool/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(RELOCATED_PYTHON.format(libraries=temp / "tool/lib", real=sys.executable))
    python.chmod(0o755)
    variables["LD_LIBRARY_PATH"] = "/of/the/job"
    context = {"steps.python.outputs.python-path": str(python)}
    done = run_step(INSTALL, context, workspace, variables)
    assert done.returncode == 0, done.stderr
    outputs = (line.split("=", 1) for line in (temp / "output").read_text().splitlines())
    return {f"steps.install.outputs.{name}": value for name, value in outputs}


@pytest.fixture
def run_action(tmp_path, installed, environment):
    def run(**given):
        inputs = {name: details["default"] for name, details in ACTION["inputs"].items()}
        inputs |= {name.replace("_", "-"): value for name, value in given.items()}
        context = installed | {f"inputs.{name}": value for name, value in inputs.items()}
        variables = {
            **environment,
            "GITHUB_WORKSPACE": str(tmp_path),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        }
        return run_step(CHECK, context, tmp_path, variables)

    return run


def test_a_hazard_fails_the_step_with_an_annotation_and_a_summary(tmp_path, run_action, hazard):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/loss.py").write_text(hazard)
    done = run_action(working_directory="model")
    assert done.returncode == 1, done.stderr
    assert "title=GRD101 sqrt-at-zero,file=model/loss.py,line=3," in done.stdout
    assert "GRD101" in (tmp_path / "summary.md").read_text()


def test_options_may_span_lines(tmp_path, run_action, hazard):
    (tmp_path / "loss.py").write_text(hazard)
    done = run_action(args="--strict\n--ignore sqrt-at-zero\n")
    assert (done.returncode, done.stdout) == (0, "")


def test_paths_are_taken_literally(tmp_path, run_action, hazard):
    names = ["$(touch ran); *.py", "--odd.py", "two words.py"]
    for name in [*names, "unnamed.py"]:
        (tmp_path / name).write_text(hazard)
    done = run_action(paths="\n".join(names) + "\n", output_format="json", output_file="a b.json")
    assert done.returncode == 1, done.stderr
    assert [each["filename"] for each in json.loads((tmp_path / "a b.json").read_text())] == names
    assert not (tmp_path / "ran").exists()


def test_a_wrong_option_is_named(run_action):
    done = run_action(args="--no-such-option")
    assert done.returncode == 2
    assert "--no-such-option" in done.stderr


def test_the_check_finds_the_interpreters_libraries_and_the_jobs(tmp_path, installed, environment):
    inputs = {f"inputs.{name}": details["default"] for name, details in ACTION["inputs"].items()}
    step = {**CHECK, "run": "printenv LD_LIBRARY_PATH"}
    done = run_step(step, installed | inputs, tmp_path, environment)
    assert done.stdout.endswith("/tool/lib:/of/the/job\n")


def test_no_action_runs_on_node_20():
    for name in ("action.yml", ".github/workflows/ci.yml", "docs/ci.md"):
        text = (ROOT / name).read_text()
        used = re.findall(r"actions/(checkout|setup-python)@(?:[0-9a-f]{40} # )?v(\d+)", text)
        assert used
        assert all(int(major) >= {"checkout": 5, "setup-python": 6}[each] for each, major in used)


def test_the_code_scanning_recipe_works_in_a_private_repository():
    section = (ROOT / "docs/ci.md").read_text().partition("### Code scanning")[2]
    job = yaml.safe_load(section.split("```")[1].removeprefix("yaml"))
    assert job["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_every_action_that_it_uses_is_pinned_to_a_commit():
    """A repository that requires pins refuses an action that uses an unpinned one."""
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert used
    assert [each for each in used if not re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", each)] == []


@pytest.mark.parametrize("revision", ["main", "origin/main", "v1", "HEAD~2", "the commit"])
def test_only_new_findings_are_reported_in_a_checkout_of_one_commit(
    tmp_path, run_action, hazard, environment, revision
):
    def git(*arguments, folder="origin"):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=tmp_path / folder, env=environment, text=True)

    def commit(name):
        (tmp_path / "origin" / name).write_text(hazard if name.endswith(".py") else "")
        git("add", ".")
        git("commit", "-qm", name)

    git("init", "-qb", "main", "origin", folder=".")
    commit("old.py")
    git("tag", "v1")
    git("switch", "-qc", "work")
    commit("new.py")
    commit("notes.txt")
    git("switch", "-q", "main")
    commit("later.txt")
    git("clone", "-q", "--depth=1", "-b", "work", (tmp_path / "origin").as_uri(), "job", folder=".")
    revision = git("rev-parse", "main").strip() if revision == "the commit" else revision
    done = run_action(working_directory="job", new_from_rev=revision, output_format="json")
    assert done.returncode == 1, done.stderr
    assert [each["filename"] for each in json.loads(done.stdout)] == ["new.py"]
