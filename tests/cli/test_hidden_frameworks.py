"""Files that use a framework and have no import statement for it at their top."""

import textwrap

import pytest
from cli_project import FIXED, HAZARD

MARIMO = """import marimo

app = marimo.App()

@app.cell(hide_code=True)
def _(torch):
{}
    return

@app.cell
def _():
    import torch
    return (torch,)

@app.cell
async def _():
    return

if __name__ == "__main__":
    app.run()
"""


def without_import(text):
    return text.removeprefix("import torch\n")


def in_marimo(code):
    return MARIMO.format(textwrap.indent(without_import(code), "    "))


@pytest.mark.parametrize(
    "opening",
    [
        "from fastai.vision.all import *",
        "from fastai.basics import *",
        "from fastbook import *",
        "import importlib\ntorch = importlib.import_module('torch')",
        "from importlib import import_module\ntorch: object = import_module('torch')",
        "try:\n    torch = __import__('torch.nn')\nexcept ImportError:\n    torch = None",
    ],
)
def test_it_is_found_and_fixed(project, opening):
    project.write({"m.py": HAZARD.replace("import torch", opening)})
    assert [finding["code"] for finding in project.findings()] == ["GRD101"]
    assert project.found("--fix") == []
    assert project.read("m.py") == FIXED.replace("import torch", opening)


def test_the_other_names_of_fastai(project):
    code = "def f(x):\n    return F.softmax(x, -1).log(), np.sqrt((x * x).sum())\n"
    project.write({"m.py": f"from fastai.text.all import *\n{code}"})
    assert [finding["name"] for finding in project.findings()] == ["log-of-softmax"]


def test_a_module_that_is_loaded_in_a_function(project):
    load = "    xp = importlib.import_module('jax.numpy')\n    return xp.sqrt((x * x).sum())\n"
    project.write({"m.py": f"import importlib\ndef f(x):\n{load}"})
    assert project.found() == ["m.py:4 GRD101"]


@pytest.mark.parametrize(
    "opening",
    [
        "import importlib\ntorch = importlib.import_module('numpy')",
        "import importlib\ntorch = importlib.import_module('.torch', 'own')",
        "from fastai.vision.all import *\nimport numpy as torch",
    ],
)
def test_another_module_of_that_name(project, opening):
    project.write({"m.py": HAZARD.replace("import torch", opening)})
    assert project.found() == []


def test_marimo_cells_share_their_names(project):
    project.write({"m.py": in_marimo(HAZARD)})
    assert project.found() == ["m.py:8 GRD101"]
    assert project.found("--fix") == []
    assert "\n        nonzero = squares != 0\n" in project.read("m.py")
    assert "_safe_sqrt" not in project.read("m.py")  # no other cell could see it


def test_marimo_setup_and_top_level_functions(project):
    setup = "import marimo\napp = marimo.App()\nwith app.setup:\n    import torch\n@app.function\n"
    project.write({"m.py": setup + without_import(HAZARD) + "@app.cell\ndef _():\n    return\n"})
    assert project.found() == ["m.py:7 GRD101"]


def test_a_fix_adds_no_import_that_marimo_cells_cannot_see(project):
    code = "from jax.numpy import log\nfrom jax.nn import softmax\nf = lambda x: log(softmax(x))"
    project.write({"m.py": in_marimo(code), "plain.py": code})
    assert [(each["filename"], bool(each["fix"])) for each in project.findings()] == [
        ("m.py", False),
        ("plain.py", True),
    ]


def test_fixes_bind_no_name_twice_in_marimo(project):
    """marimo refuses to run two cells that bind one name."""
    line = "{0} = torch.zeros(3, requires_grad=True)\ntorch.sqrt(({0} * {0}).sum()).backward()\n"
    project.write({"m.py": in_marimo(line.format("a") + line.format("b"))})
    assert project.found("--fix", "--fix-style=exact") == []
    bound = [line.split()[0] for line in project.read("m.py").splitlines() if " = " in line]
    assert len(set(bound)) == len(bound) == 7
