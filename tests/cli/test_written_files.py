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


def test_a_wrong_declaration_in_it_is_reported_in_its_own_cell(project):
    wrong = f"{WRITE}def g(x):\n    # gradlint: assume[x >]\n    return x\n"
    project.write({"n.ipynb": notebook("import os\n", wrong)})
    [finding] = project.findings()
    assert (finding["code"], finding["cell"], finding["location"]["row"]) == ("GRD002", 2, 3)


def test_an_unused_comment_beside_it_is_reported(project):
    unused = "x = 1  # gradlint: ignore[sqrt-at-zero]\n"
    assert cells_with_findings(project, unused, f"{WRITE}y = 2\n") == [(1, "GRD002")]


def test_a_comment_at_a_call_in_it_silences_the_helper(project):
    cell = f"""{WRITE}import torch
def average(values, mask, total=None):
    if total is None:
        total = mask.sum()
    return (values * mask).sum() / total
def step_loss(x, batch, **options):
    return average(x, batch["reply"] > 0, **options)"""
    assert cells_with_findings(project, "import os\n", cell) == [(2, "GRD103")]
    silenced = f"{cell}  # gradlint: ignore[GRD103]\n"
    assert cells_with_findings(project, "import os\n", silenced) == []
