"""The hooks, installed and run by pre-commit itself."""

import subprocess
import sys

import nbformat

from gradlint import fix_source


def test_hooks_fail_then_repair_then_pass(
    tmp_path, gradlint_repository, environment, commit_all, hazard
):
    project = tmp_path / "project"
    (project / "vendored").mkdir(parents=True)
    (project / "gradlint.toml").write_text('extend-exclude = ["vendored"]\n')
    for name in ("loss.py", "vendored/theirs.py", "notes.txt"):
        (project / name).write_text(hazard)
    cells = [nbformat.v4.new_markdown_cell("# Loss"), nbformat.v4.new_code_cell(hazard)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), project / "train.ipynb")
    commit_all(project)

    def try_repo(*hook):
        command = [sys.executable, "-m", "pre_commit", "try-repo", gradlint_repository, *hook]
        variables = {**environment, "PRE_COMMIT_HOME": str(tmp_path / "pre-commit")}
        return subprocess.run(
            [*command, "--all-files"], cwd=project, env=variables, capture_output=True, text=True
        )

    failed = try_repo("gradlint")
    assert failed.returncode == 1, failed.stdout + failed.stderr
    assert "loss.py:3:12: GRD101" in failed.stdout
    assert "train.ipynb:cell 2:3:12: GRD101" in failed.stdout
    assert "theirs.py" not in failed.stdout
    assert "notes.txt" not in failed.stdout
    assert (project / "loss.py").read_text() == hazard

    repaired = try_repo("gradlint-fix")
    assert "files were modified by this hook" in repaired.stdout
    fixed = fix_source(hazard)
    assert "_safe_sqrt((x * x).sum())" in fixed
    assert (project / "loss.py").read_text() == fixed
    assert (project / "vendored/theirs.py").read_text() == hazard
    notebook = nbformat.read(project / "train.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert notebook.cells[1].source == fixed

    passed = try_repo()
    assert passed.returncode == 0, passed.stdout + passed.stderr
    assert passed.stdout.count("Passed") == 2
