"""A `%%writefile` cell is a module of its own, which the notebook does not run."""

from cli_project import FIXED, HAZARD, notebook

WRITE = "%%writefile loss.py\n"
GUARDED = "def g(x):\n    return torch.sqrt((x * x).sum() + OFFSET)\n"


def cells_with_findings(project, *cells):
    project.write({"n.ipynb": notebook(*cells)})
    return [(finding["cell"], finding["code"]) for finding in project.findings()]


def test_it_is_checked_and_fixed_beside_the_other_cells(project):
    found = cells_with_findings(project, WRITE + HAZARD, HAZARD)
    assert found == [(1, "GRD101"), (2, "GRD101")]
    assert project.found("--fix") == []
    assert project.read("n.ipynb") == notebook(WRITE + FIXED, FIXED)


def test_it_shares_names_only_with_what_is_appended_to_it(project):
    cells = [
        f"{WRITE}import torch\nOFFSET = 0\n",
        "import torch\nOFFSET = 1e-6\n",
        f"%%writefile -a loss.py\n{GUARDED}",
        GUARDED,
        "%%writefile other.py\nimport numpy as torch\n",
    ]
    assert cells_with_findings(project, *cells) == [(3, "GRD101")]


def test_a_comment_silences_a_finding_in_it(project):
    silenced = HAZARD.rstrip() + "  # gradlint: ignore[sqrt-at-zero]"
    assert cells_with_findings(project, HAZARD, WRITE + silenced) == [(1, "GRD101")]
