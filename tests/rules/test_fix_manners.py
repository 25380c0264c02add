"""A fix looks as its author would have written it, and one that fails costs only itself."""

import pytest

from gradlint import Settings, check_paths, check_source, fix_source

OWN_ROOT = """
import torch
def guarded_sqrt(s):
    alive = s != 0
    return torch.where(alive, torch.sqrt(torch.where(alive, s, 1.0)), 0.0)
"""
LENGTH = "def length(x):\n    return torch.sqrt((x * x).sum())\n"


def test_the_projects_own_guarded_root_is_called():
    assert fix_source(OWN_ROOT + LENGTH) == OWN_ROOT + LENGTH.replace("torch.sqrt", "guarded_sqrt")


def test_a_root_with_an_epsilon_is_not_taken_for_a_guarded_one():
    inexact = "import torch\ndef guarded_sqrt(s):\n    return torch.sqrt(s + 1e-8)\n"
    assert "return _safe_sqrt((x * x).sum())" in fix_source(inexact + LENGTH)


def test_a_helper_is_added_once():
    fixed = fix_source(f"import torch\n{LENGTH}{LENGTH.replace('length', 'size')}")
    assert (fixed.count("def _safe_sqrt"), fixed.count("return _safe_sqrt")) == (1, 2)
    assert fix_source(fixed + LENGTH.replace("length", "more")).count("def _safe_sqrt") == 1


def test_an_unsafe_fix_uses_the_files_own_epsilon_and_says_its_cost():
    text = "import torch\nEPS = 1e-6\ndef f(x, y):\n    return (x * x).sum().log() / (y + EPS)\n"
    [finding] = check_source(text)
    assert finding.fix.applicability == "unsafe"
    assert "values below the floor change" in finding.fix.message
    assert ".sum().clamp(min=EPS).log()" in fix_source(text, Settings(unsafe_fixes=True))


@pytest.mark.parametrize(
    ("project_file", "limit"), [("", 100), ("[tool.black]\nline-length = 72", 72), ("[", 100)]
)
def test_no_line_grows_past_the_projects_limit(tmp_path, project_file, limit):
    (tmp_path / "pyproject.toml").write_text("")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/pyproject.toml").write_text(project_file)
    (tmp_path / "inner/gradlint.toml").write_text("")
    body = "    return torch.where(usable, first_amount / second_amount, 0.0)\n"
    (tmp_path / "inner/m.py").write_text(
        f"import torch\ndef f(first_amount, second_amount):\n    usable = second_amount > 0\n{body}"
    )
    [finding] = check_paths([tmp_path / "inner"])
    [edit] = finding.fix.edits
    assert ("\n" in edit.content) == (limit == 72)
    assert max(map(len, edit.content.splitlines())) <= limit


def test_nesting_does_not_multiply_the_text():
    def fixed_length(depth):
        value = "x"
        for _ in range(depth):
            value = f"torch.sqrt(({value} ** 2).sum())"
        return len("".join(fix_source(f"import torch\nf = lambda x: {value}\n").split()))

    assert fixed_length(8) < 3 * fixed_length(4)


def test_a_file_that_keeps_to_80_columns_stays_within_them():
    body = "    return torch.where(usable, first_amount / second_amount, 0.0)\n"
    text = (
        f"import torch\ndef f(first_amount, second_amount):\n    usable = second_amount > 0\n{body}"
    )
    widths = [max(map(len, fix_source(text + "pass\n" * n).splitlines())) for n in (0, 100)]
    assert widths[1] <= 80 < widths[0]


def test_a_statement_of_several_lines_is_laid_out_afresh():
    terms = [f"coordinates_of_particles[..., {at}].square()" for at in range(3)]
    total = "\n        + ".join(terms)
    head = "import torch\ndef f(coordinates_of_particles):\n"
    text = f"{head}    return (\n        {total}\n    ).sqrt()\n"
    assert fix_source(text).endswith(f"    return _safe_sqrt(\n        {total}\n    )\n")


def test_joining_lines_keeps_a_tuple_of_one():
    text = "import torch\ndef f(x):\n    return (\n        (\n  x * x).sum().sqrt(),\n    )\n"
    assert fix_source(text).endswith("    return _safe_sqrt((x * x).sum()),\n")


def test_a_long_formula_is_parted_at_its_operators():
    offset = "offset_that_has_a_very_long_name"
    value = f"{offset} + torch.log(x) * math.log({offset} / 3) * 1000"
    text = (
        f"import math, torch\ndef f(x, {offset}):\n    y = {value}\n    return y.where(x > 0, 0)\n"
    )
    assert f"    y = (\n        {offset}\n        + torch.log(" in fix_source(text)


def test_a_new_local_is_named_after_what_it_measures():
    text = "import torch\ndef f(offsets):\n    return offsets / offsets.norm()\n"
    assert "    offsets_norm = offsets.norm()\n" in fix_source(text)


@pytest.mark.parametrize(
    "function", ["jax.vmap(jnp.linalg.norm)", "partial(jnp.linalg.norm, ord=2.5)"]
)
def test_a_fix_never_drops_what_wraps_the_function(function):
    imports = "import jax\nimport jax.numpy as jnp\nfrom functools import partial\n"
    [finding] = check_source(f"{imports}def f(a, b):\n    return {function}(a - b)\n")
    assert finding.fix is None
