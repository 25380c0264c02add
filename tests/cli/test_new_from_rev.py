"""`--new-from-rev`, in real repositories."""

import re
import shlex
import subprocess

import pytest
from cli_project import notebook

STEP = "import torch\ndef step(x):\n    torch.sqrt((x * x).sum()).backward()\n"
FIT = "def fit(z):\n    torch.log(torch.softmax(z, -1)).sum().backward()\n"
GAP = "import torch\ndef gap(a, b):\n    return torch.sqrt(((a - b) ** 2).sum(-1))\n"
SCORE = (
    "import torch\nfrom ops import gap\n@torch.no_grad()\ndef score(a, b):\n    print(gap(a, b))\n"
)
TRAIN = "from ops import gap\ndef step(a, b):\n    gap(a, b).sum().backward()\n"


@pytest.fixture
def git(project):
    def run(*arguments, folder=project.root):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)

    run("init", "-qb", "main")
    return run


@pytest.fixture
def branch_from(project, git):
    def start(files):
        project.write(files)
        git("add", ".")
        git("commit", "-qm", "start")
        git("switch", "-qc", "work")

    return start


def added(project, *arguments, **options):
    return project.found("--new-from-rev", "main", *arguments, **options)


def test_staged_and_untracked_findings_are_new_and_git_is_left_alone(project, git, branch_from):
    branch_from({"model.py": STEP, "a b/é.ipynb": notebook(STEP)})
    project.write({"model.py": STEP + FIT, "copy.py": STEP})
    git("add", "model.py")
    before = {it: it.read_bytes() for it in project.root.rglob("*") if it.is_file()}
    assert added(project) == ["copy.py:3 GRD101", "model.py:5 GRD401"]
    assert {it: it.read_bytes() for it in project.root.rglob("*") if it.is_file()} == before
    assert "Not shown: 2 older problems" in project.check("--new-from-rev", "main").stdout


def test_what_moved_is_old_once(project, branch_from):
    branch_from({"model.py": STEP + FIT, "gone.py": STEP.replace("step", "other")})
    (project.root / "gone.py").unlink()
    reformatted = "\n\n" + STEP.replace("step", "other").replace("x * x", "x*x")
    moved = dict.fromkeys(["one.py", "two.py"], f"import torch\n{FIT}")
    project.write({"model.py": STEP, "renamed.py": reformatted, **moved})
    assert added(project) == ["two.py:3 GRD401"]
    assert added(project, "one.py") == []


def test_a_copy_is_new_though_its_original_changed_and_is_not_checked(project, branch_from):
    branch_from({"model.py": STEP})
    project.write({"model.py": f"# Training.\n{STEP}", "copy.py": STEP})
    assert added(project, "copy.py") == ["copy.py:3 GRD101"]


def test_a_new_caller_brings_a_finding_in_an_untouched_file(project, branch_from):
    branch_from({"ops.py": GAP, "evaluate.py": SCORE})
    project.write({"train.py": TRAIN})
    assert added(project) == ["ops.py:3 GRD101"]


def test_a_caller_that_git_ignores_is_no_change(project, branch_from):
    branch_from({"ops.py": GAP, "evaluate.py": SCORE, ".gitignore": "local*\n", "local.py": TRAIN})
    assert (project.found(), added(project)) == (["ops.py:3 GRD101"], [])


def test_the_merge_base_counts_and_not_the_tip(project, git, branch_from):
    branch_from({"model.py": STEP})
    git("switch", "-q", "main")
    git("rm", "-q", "model.py")
    git("commit", "-qm", "remove")
    git("switch", "-q", "work")
    assert added(project) == []


def test_both_sides_have_todays_settings_from_any_folder(project, branch_from):
    branch_from({"pkg/a.py": STEP, "pkg/b.py": STEP, "gradlint.toml": "select = 3"})
    project.write({"gradlint.toml": "", "pkg/b.py": STEP + FIT})
    assert added(project, cwd=project.root / "pkg") == ["b.py:5 GRD401"]


def test_a_baseline_and_the_base_do_not_accept_the_same_finding_twice(project, branch_from):
    branch_from({"model.py": STEP})
    project.check("--write-baseline", "accepted.json")
    project.write({"model.py": STEP + STEP.splitlines()[-1]})
    assert added(project, "--baseline", "accepted.json") == ["model.py:4 GRD101"]


def test_the_summary_tells_the_baselines_findings_from_the_old_ones(project, branch_from):
    project.write({"model.py": STEP})
    project.check("--write-baseline", "accepted.json")
    branch_from({"model.py": STEP + FIT})
    done = project.check("--new-from-rev", "main", "--baseline", "accepted.json", "--fix")
    assert "Not shown: 1 older problem" in done.stdout
    assert "Not shown: 1 problem in the baseline" in done.stdout


def test_a_broken_file_is_new_only_if_it_changed(project, branch_from):
    branch_from(dict.fromkeys(["same.py", "edited.py"], "import torch\nprint 1\n"))
    project.write(
        {"same.py": "import torch\r\nprint 1\r\n", "edited.py": "import torch\nprint 2\n"}
    )
    assert added(project) == ["edited.py:2 GRD001"]


def test_only_new_findings_are_fixed(project, branch_from):
    branch_from({"model.py": STEP})
    project.write({"model.py": STEP + FIT})
    assert added(project, "--fix") == []
    assert project.found() == ["model.py:3 GRD101"]


def test_standard_input_is_compared_with_the_file_that_it_stands_for(project, branch_from):
    branch_from({"model.py": STEP})
    found = added(project, "--stdin-filename", "model.py", stdin=(STEP + FIT).encode())
    assert found == ["model.py:5 GRD401"]


def test_a_submodule_and_a_link_are_on_both_sides(project, git, branch_from):
    project.write({"vendor/model.py": STEP, ".venv/kept.py": STEP})
    (project.root / "linked.py").symlink_to(".venv/kept.py")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        git(*command, folder=project.root / "vendor")
    branch_from({})
    project.write({"vendor/model.py": STEP + FIT})
    assert added(project) == ["vendor/model.py:5 GRD401"]


@pytest.mark.parametrize("flags", [[], ["--no-single-branch"]])
def test_a_shallow_clone_is_told_what_to_fetch(project, git, branch_from, tmp_path, flags):
    branch_from({"model.py": STEP})
    project.write({"model.py": STEP + FIT})
    git("commit", "-qam", "fit")
    clone = tmp_path / "clone"
    git("clone", "-q", "--depth=1", *flags, project.root.as_uri(), str(clone))
    done = project.check("--new-from-rev", "origin/main", cwd=clone)
    assert done.returncode == 2
    git(*shlex.split(re.search(r"Run `git (.*?)`", done.stderr)[1]), folder=clone)
    assert project.found("--new-from-rev", "origin/main", cwd=clone) == ["model.py:5 GRD401"]


def test_what_cannot_be_compared_is_an_error(project, branch_from, tmp_path):
    branch_from({"model.py": STEP, "../outside.py": STEP})
    for arguments, folder, words in [
        (["no-such-branch"], project.root, "no commit `no-such-branch`"),
        (["--all"], project.root, "no commit `--all`"),
        (["main"], tmp_path, "needs a git repository"),
        (["main", "../outside.py"], project.root, "outside.py lies outside"),
        (["main", "--write-baseline", "b.json"], project.root, "cannot be used with"),
    ]:
        done = project.check("--new-from-rev", *arguments, cwd=folder)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
