"""A fix changes only the flagged cell, and the notebook still runs in IPython."""

import json
import os
import subprocess
import sys

import pytest

from gradlint import Settings, check_source, fix_source

JAX = "import jax\nimport jax.numpy as jnp"
MISS = "def miss(a):\n    return jnp.linalg.norm(a)\n"
SLOPE = "assert jax.grad(miss)(jnp.zeros(2)).tolist() == [0, 0]"
TIMEIT = "%%timeit -n 1 -r 1\n"
LIKELIHOOD = "def surprise(x):\n    return log(softmax(x, -1))\n"
RUN_CELLS = """
import json, sys
from IPython import InteractiveShell
for cells in json.load(sys.stdin):
    shell = InteractiveShell.instance()
    shell.reset()
    for cell in cells:
        shell.run_cell(cell).raise_error()
"""


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    """In a project that trains, a function that nothing calls is not reported."""
    monkeypatch.chdir(tmp_path)


# The cells, and which of them are flagged.
NOTEBOOKS = {
    "after a timed cell": ([JAX, TIMEIT + "sum(range(9))", MISS + SLOPE], [2]),
    "after a display": ([JAX, "sizes = [1, 2]\nsizes", MISS + SLOPE], [2]),
    "after another's definition": ([JAX, "def other(): pass", MISS + SLOPE], [2]),
    "in a timed cell": ([JAX, TIMEIT + MISS + SLOPE], [1]),
    "in and after a timed cell": ([JAX, TIMEIT + MISS + SLOPE, MISS + SLOPE], [1, 2]),
    "in two cells": ([JAX, MISS + SLOPE, (MISS + SLOPE).replace("miss", "gap")], [1, 2]),
    "with the imports": ([f"{JAX}\n{MISS}{SLOPE}"], [0]),
    "between magics": ([JAX, f"%env A=1\n{MISS}%time {SLOPE}"], [1]),
    "after a long magic": ([JAX, f"%env A=\\\n  1\n{MISS}{SLOPE}"], [1]),
    "outside a function": ([JAX, f"a = 1; miss = lambda a: jnp.linalg.norm(a)\n{SLOPE}"], [1]),
    "under a decorator": ([JAX, f"# Why.\n@jax.jit\n{MISS}{SLOPE}"], [1]),
    "indented": ([JAX, "  " + (MISS + SLOPE).replace("\n", "\n  ")], [1]),
    "an annotation's import comes later": (
        [
            JAX,
            f"miss = lambda a: jnp.linalg.norm(a)\n{SLOPE}",
            "from jax import Array\ndef other(x: Array): pass",
        ],
        [1],
    ),
    "torch": (
        [
            "import torch",
            TIMEIT + "1",
            "def size(x):\n    return torch.hypot(x[0], x[1])\n"
            "assert torch.func.grad(size)(torch.zeros(2)).tolist() == [0, 0]",
        ],
        [2],
    ),
    "an import": (
        [
            "from torch import log, softmax, tensor",
            TIMEIT + "1",
            LIKELIHOOD + "x = tensor([0.0, 200.0], requires_grad=True)\n"
            "surprise(x)[0].backward()\nassert x.grad.tolist() == [1, -1]",
        ],
        [2],
    ),
}


def document(cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def fixed(*cells, unsafe=False):
    text = fix_source(document(cells), Settings(unsafe_fixes=unsafe), filename="n.ipynb")
    return [cell["source"] for cell in json.loads(text)["cells"]]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_only_the_flagged_cells_change(name):
    cells, flagged = NOTEBOOKS[name]
    after = fixed(*cells, unsafe=True)
    assert [index for index, cell in enumerate(cells) if after[index] != cell] == flagged
    assert check_source(document(after), filename="n.ipynb") == []


@pytest.mark.frameworks
def test_the_fixed_notebooks_run(tmp_path):
    notebooks = [fixed(*cells, unsafe=True) for cells, _ in NOTEBOOKS.values()]
    done = subprocess.run(
        [sys.executable, "-c", RUN_CELLS],
        input=json.dumps(notebooks),
        env={**os.environ, "IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("first", "second", "helpers"),
    [
        ("", "", [1, 0]),
        ("%%time\n", "", [1, 0]),
        (TIMEIT, "", [1, 1]),
        ("", f"%%python\n{JAX}\n", [1, 1]),
        (f"%%writefile m.py\n{JAX}\n", f"%%writefile m.py\n{JAX}\n", [1, 1]),
        (f"%%writefile m.py\n{JAX}\n", "%%writefile -a m.py\n", [1, 0]),
        ("", "#| export\n", [1, 1]),
        ("#| export\n", "#| export\n", [1, 0]),
    ],
)
def test_a_helper_is_added_again_only_where_the_first_is_out_of_reach(first, second, helpers):
    _, *after = fixed(f"#| export\n{JAX}", first + MISS, second + MISS.replace("miss", "gap"))
    assert [cell.count("def _safe_norm(") for cell in after] == helpers
    assert all("return _safe_norm(a)" in cell for cell in after)


def test_a_helper_in_a_later_cell_is_not_counted_on():
    _, later = fixed(JAX, MISS)
    _, earlier, same = fixed(JAX, MISS.replace("miss", "gap"), later)
    assert (earlier, same) == (later.replace("miss", "gap"), later)


def test_a_helper_parts_neither_a_comment_from_its_code_nor_a_directive_from_the_top():
    _, after = fixed(JAX, f"#@title Loss\n# The distance.\n{MISS}")
    assert after.startswith("#@title Loss\ndef _safe_norm(")
    assert "\n\n\n# The distance.\ndef miss(a):" in after


def test_no_fix_reaches_into_the_cell_that_computed_the_operand():
    cells = [
        "import torch\nb = torch.nn.Parameter(torch.zeros(2))\nratio = 1 / b",
        "torch.where(b != 0, ratio, 0.0).sum().backward()",
    ]
    [whole] = check_source("\n".join(cells))
    [split] = check_source(document(cells), filename="n.ipynb")
    assert whole.fix
    assert (split.cell, split.fix) == (2, None)


@pytest.mark.parametrize(
    ("start", "expected"),
    [("", "import torch\n\n\n"), ("import os\n\n\n", "import os\nimport torch\n\n\n")],
)
def test_an_import_goes_with_those_of_the_cell(start, expected):
    _, after = fixed("from torch import log, softmax", start + LIKELIHOOD)
    assert after.startswith(f"{expected}def surprise")


@pytest.mark.parametrize("gap", ["\n", "\n\n\n", "  # Why.\n\n# The distance.\n"])
def test_a_cell_with_its_own_imports_is_fixed_as_a_file_is(gap):
    text = JAX + gap + MISS
    assert fixed(text) == [fix_source(text)] != [text]
