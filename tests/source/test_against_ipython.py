"""A cell is read as IPython's own transformer reads it."""

import ast
import os
import subprocess
import sys
from itertools import product

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from gradlint.source import cells_source, parse

TARGETS = ["a", "a.b", 'a["k"]', "a[b == 1]", "a[f(k=1)]", "a: list", "a, *b", "(a,\n b)", "é"]
COMMANDS = ["!ls", "!echo it's (", "%sx ls", "!ls \\\n  -l", "%env A=1"]
LINES = [
    *COMMANDS,
    *(f"{target} = {command}" for target, command in product(TARGETS, COMMANDS)),
    *("a=!ls", "!!ls", "a?", "a.b??", "?a", "a[0]?", "np.*load*?", "%ls?", "a = b?", "a  # why?"),
    *("a = b % c", "a = b != c", "a = (b\n% c)", "a = '= !ls'", "f(a=b)  # = !ls", "a %= b"),
    *("a = '''\n!ls\n'''", "a = '?'", "...", "a = = 1", "a = b = !ls", "f(a=!ls)", "a = (", "a()?"),
]
SHAPES = {"alone": "{}", "between": "first = 1\n{}\nlast = 2\n", "block": "if first:\n    {}\nlast"}
PROMPTS = {
    "plain": ("", ""),
    "indented": ("  ", "  "),
    "python": (">>> ", "... "),
    "doctest": ("    >>> ", "    ... "),
    "ipython": ("In [12]: ", "    ...: "),
}
LIST_MAGICS = "from IPython import InteractiveShell as S; print(*S().magics_manager.magics['line'])"


def names(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - {"get_ipython"}


def by_ipython(cell):
    try:
        return names(ast.parse(TransformerManager().transform_cell(cell)))
    except SyntaxError:
        return None


def by_gradlint(cell):
    source = cells_source([cell], "n.ipynb")
    return None if source.skipped else names(parse(source))


@pytest.mark.parametrize("prompt", PROMPTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_same_cells_run_and_hold_the_same_names(shape, prompt):
    first, later = PROMPTS[prompt]
    cells = [first + SHAPES[shape].format(line).replace("\n", f"\n{later}") for line in LINES]
    assert {cell: by_gradlint(cell) for cell in cells} == {cell: by_ipython(cell) for cell in cells}


@pytest.mark.parametrize(
    "cell",
    [
        ">>> a = 1\nb = a",
        "a = 1\n>>> b = a\n>>>\n>>> b",
        ">>>   a = 1\n>>>   b = a",
        "def f():\n    '''\n    >>> g()\n    '''\n    ...\nb = a",
        "In [1]: a = 1\n\nIn [2]: b = a",
    ],
)
def test_pasted_sessions(cell):
    assert by_gradlint(cell) == by_ipython(cell) == {"a", "b"}


def test_every_line_magic_runs_without_its_sign(tmp_path):
    # In a process of its own, since a shell takes over parts of `sys`.
    variables = {**os.environ, "IPYTHONDIR": str(tmp_path)}
    listed = subprocess.check_output([sys.executable, "-c", LIST_MAGICS], env=variables, text=True)
    cells = [f"{name} some words" for name in listed.split()]
    assert len(cells) > 80
    assert [cell for cell in cells if by_gradlint(cell) is None] == []
