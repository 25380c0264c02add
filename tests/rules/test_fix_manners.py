"""A fix looks as its author would have written it, and one that fails costs only itself."""

import pytest

from gradlint import Settings, check_paths, check_source, fix_source
from gradlint.config import Resolver
from gradlint.driver.registry import load_catalogue

OWN_ROOT = """
import torch
def guarded_sqrt(s):
    alive = s != 0
    return torch.where(alive, torch.sqrt(torch.where(alive, s, 1.0)), 0.0)
"""
LENGTH = "def length(x):\n    return torch.sqrt((x * x).sum())\n"


def test_the_projects_own_guarded_root_is_called():
    assert fix_source(OWN_ROOT + LENGTH) == OWN_ROOT + LENGTH.replace("torch.sqrt", "guarded_sqrt")


@pytest.mark.parametrize(
    ("between", "is_called"),
    [
        ("", True),
        ("class Shape:\n    @property\n    def size(self):\n        return g()\n", True),
        ("UNIT = length(START)\n", False),
        ("class Shape:\n    unit = length(START)\n", False),
        ("def scaled(x, by=length(START)):\n    return x * by\n", False),
        ("@torch.jit.script\ndef twice(x):\n    return 2 * length(x)\n", False),
    ],
)
def test_a_later_root_is_called_only_if_nothing_can_run_before_it_exists(between, is_called):
    later = OWN_ROOT.replace("import torch\n", "")
    start = "import torch\nSTART = torch.nn.Parameter(torch.zeros(3))\n"
    fixed = fix_source(f"{start}{LENGTH}{between}{later}def loss(x):\n    return length(x)\n")
    assert f"return {'guarded' if is_called else '_safe'}_sqrt((x * x).sum())" in fixed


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
    assert "values below that limit are raised" in finding.fix.message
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


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("ruff.toml", "line-length = 72", 72),
        (".flake8", "\ufeff[flake8]\r\nmax-line-length = 72  # as Black\r\n", 72),
        ("setup.cfg", "[metadata]\nname = 100%\n[flake8]\nmax_line_length = 72", 72),
        ("pyproject.toml", "[tool.black]", 88),
        ("tox.ini", "[flake8]\nmax-line-length = wide", None),
        ("setup.cfg", "no section", None),
    ],
)
def test_the_limit_is_read_where_projects_state_it(tmp_path, name, text, limit):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert Resolver(load_catalogue()).resolve(tmp_path / "a/m.py").settings.line_length == limit


def test_a_comment_counts_when_a_statement_is_laid_out_afresh():
    comment = "  # the signed distance from the surface of the ellipsoid"
    lines = ("return ((points / size) ** 2).sum(", "    dim=-1, keepdim=True", f").sqrt(){comment}")
    body = fixed_body("points, size", *lines)
    assert body[0] == "return _safe_sqrt("
    assert body[-1] == f"){comment}"


def test_a_lambda_among_arguments_gets_a_line_of_its_own():
    step = "lambda m, v: None if m is None else m / (jnp.sqrt(v * v) + 1e-8 * epsilon),"
    lines = ["return jax.tree.map(", f"    {step}", "    first_moment,", "    second_moment,", ")"]
    text = "import jax\nimport jax.numpy as jnp\ndef f(first_moment, second_moment, epsilon):\n"
    text += "".join(f"    {each}\n" for each in lines)
    fixed = fix_source(text, Settings(line_length=len(step) + 8, unsafe_fixes=True))
    assert fixed.splitlines()[-6:] == [
        "        lambda m, v: (",
        "            None if m is None else m / (_safe_sqrt(v * v) + 1e-8 * epsilon)",
        "        ),",
        *(f"    {each}" for each in lines[-3:]),
    ]


@pytest.mark.parametrize("call", ["xp.sqrt(xp.sum(x * x))", "xp.linalg.norm(x - 1)"])
def test_code_that_is_given_its_array_library_gets_no_helper_for_one_of_them(call):
    text = (
        f"import jax.numpy as jnp\nimport numpy as np\ndef _f(x, xp):\n    return {call}\n"
        "def both(x, y):\n    return _f(x, jnp), _f(y, np)\n"
    )
    assert check_source(text)
    fixed = fix_source(text)
    assert "jnp." not in fixed


def test_a_sum_under_a_power_of_one_half_is_named_as_under_a_root():
    body = fixed_body("rows", "return rows / rows.pow(2).sum(1).pow(0.5)")
    assert body[0] == "squares = rows.pow(2).sum(1)"


def test_twin_lines_get_twin_names():
    lines = [f"u{it} = {it} / torch.sqrt({it}**2 + z**2 + w**2)" for it in "xy"]
    body = fixed_body("x, y, z, w", *lines, "return ux, uy")
    assert [each.split()[0] for each in body[:-1]] == ["ux_squares", "ux", "uy_squares", "uy"]


def test_the_branches_of_an_if_use_one_name():
    line = "    y = torch.where(d > 0, x / d, 0)"
    body = fixed_body("x, d, flag", "if flag:", line, "else:", f"{line} + 1", "return y")
    assert body.count("positive = d > 0") == 2


@pytest.mark.parametrize(
    ("weights", "helper"),
    [("weights", "_nonzero_divisor"), ("weights: torch.Tensor", "_one_for_zero")],
)
def test_twin_lines_call_one_helper_and_get_no_local(weights, helper):
    lines = [f"{it} = (weights * {it}).sum() / weights.sum()" for it in ("real", "fake")]
    assert fixed_body(f"real, fake, {weights}", *lines, "return real + fake")[:-1] == [
        each.replace("weights.sum()", f"{helper}(weights.sum())") for each in lines
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_one_divisor_gets_one_form_of_guard_though_a_line_could_take_another(order):
    lines = ["a = (w * x).sum() / w.sum()", "b = (w * jnp.square(x)).sum() / w.sum()"][::order]
    text = "import jax.numpy as jnp\ndef f(x, w):\n    {}\n    {}\n    return a + b\n"
    fixed = fix_source(text.format(*lines))
    assert (fixed.count("/ _nonzero_divisor(w.sum())"), "where" in fixed) == (2, False)
    assert fix_source(fixed.replace("_nonzero_divisor(w.sum())", "w.sum()", 1)) == fixed


def test_a_helper_is_called_where_a_local_would_get_a_number():
    body = fixed_body("v, norm", "return norm * (v / v.norm())")
    assert body == ["return norm * (v / _one_for_zero(v.norm()))"]


@pytest.mark.parametrize(
    ("parameters", "first", "guard"),
    [
        ("x, n", "pass", "_nonzero_divisor(n)"),
        ("x, n", "# type: (Tensor, int) -> Tensor", "(n + (n == 0))"),
        ("self, x", "n = self.counts", "(n + (n == 0))"),
        ("self, x", "n = x.shape[0] * self.counts", "(n + (n == 0))"),
    ],
)
def test_what_torchscript_may_hold_as_a_number_is_passed_to_no_helper(parameters, first, guard):
    lines = (first, "y = x / n", "y[n == 0] = 0", "return y")
    assert f"y = x / {guard}" in fixed_body(parameters, *lines)


@pytest.mark.parametrize(
    ("value", "fixed"),
    [
        ("torch.abs(x) ** 0.3", "_safe_pow(torch.abs(x), 0.3)"),
        ("torch.pow(x * x, 1 / 3)", "_safe_power(x * x, 1 / 3)"),
        ("(x * x).sum() ** 0.3", "_safe_power((x * x).sum(), 0.3)"),
    ],
)
def test_a_fractional_power_stays_one_call(value, fixed):
    assert fixed_body("x", f"return {value}") == [f"return {fixed}"]


def test_code_that_is_given_its_array_library_hands_it_to_one_helper():
    text = (
        "import jax.numpy as jnp\ndef _f(x, y, xp):\n"
        "    return xp.sqrt(xp.abs(x - y)) * xp.sqrt(xp.abs(x + y))\n"
        "def loss(x, y):\n    return _f(x, y, jnp)\n"
    )
    fixed = fix_source(text)
    assert "return _safe_sqrt_with(xp, xp.abs(x - y)) * _safe_sqrt_with(xp, xp.abs(x + y))" in fixed
    assert fixed.count("def _safe_sqrt_with(xp, x):") == 1
    assert check_source(fixed, Settings(strict=True)) == []


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("points**2 / (points * points).sum(-1)", "points_squared_norm"),
        ("points / points.abs().sum()", "points_l1_norm"),
        ("points.sub(1) / (points.sub(1)).norm()", "norm"),
        ("points / torch.sqrt((points**2).sum(-1))", "points_squares"),
        ("(points - points.mean()) / torch.sqrt(points.var())", "points_variance"),
    ],
)
def test_a_name_says_what_its_value_is(value, name):
    text = f"import torch\ndef f(points: torch.Tensor):\n    return {value}\n"
    fixed = fix_source(text, Settings(strict=True, unsafe_fixes=True, fix_style="exact"))
    assert f"\n    {name} = " in fixed


@pytest.mark.parametrize(
    ("imports", "lines", "is_penalty"),
    [
        ("torch", ["(g,) = torch.autograd.grad(x.sum(), w, create_graph=True)"], True),
        ("tensorflow as tf", ["g = tf.gradients(x, [w])[0]"], True),
        ("torch", ["g = gradients"], True),
        ("torch", ["g = x / 2"], False),
        ("torch", ["g = x - w"], False),
        ("tensorflow as tf", ["g = x(tf.gradients(x, [w])[0])"], False),
    ],
)
def test_only_the_length_of_a_gradient_gets_an_epsilon(imports, lines, is_penalty):
    length = "torch.sqrt((g * g).sum())" if imports == "torch" else "tf.sqrt(tf.reduce_sum(g * g))"
    body = "".join(f"    {each}\n" for each in (*lines, f"return ({length} - 1) ** 2"))
    fixed = fix_source(f"import {imports}\ndef f(x, w, gradients):\n{body}")
    assert ("1e-12" in fixed, "_safe_sqrt(" in fixed) == (is_penalty, not is_penalty)


def test_a_copy_or_a_conversion_is_explained_once_above_its_statement():
    terms = " + ".join(f"torch.log(1 + torch.exp({each}))" for each in "xy")
    assert fixed_body("x, y", f"z = {terms}", "return 1 / (1 + torch.exp(-x)), z") == [
        "# `* 1.0` allows integer input, and later in-place writes to it.",
        "z = torch.nn.functional.softplus(x * 1.0) + torch.nn.functional.softplus(y * 1.0)",
        "# Copied, so that a later in-place write cannot break the backward pass.",
        "return torch.sigmoid(x).clone(), z",
    ]


def test_a_comment_keeps_to_the_limit_and_is_left_out_where_no_line_can_take_it():
    text = "import torch\ndef f(x):\n    return 1 / (1 + torch.exp(-x))\n"
    fixed = fix_source(text, Settings(line_length=50))
    assert fixed.count("# ") == 2
    assert max(map(len, fixed.splitlines())) <= 50
    assert fix_source(text.replace("\n    ", " ")).endswith(
        "(x): return torch.sigmoid(x).clone()\n"
    )


@pytest.mark.parametrize(
    ("imports", "parameter", "value", "fixed"),
    [
        ("torch", "x", "1 / (1 + torch.exp(x - 1))", "torch.sigmoid(-1.0 * (x - 1))"),
        (
            "torch",
            "x",
            "1 / (1 + torch.exp(-x)) if x.ndim else x",
            "torch.sigmoid(x) if x.ndim else x",
        ),
        ("jax", "x: Float[jax.Array, 'n']", "1 / (1 + jax.numpy.exp(-x))", "jax.nn.sigmoid(x)"),
    ],
)
def test_what_the_source_shows_needless_is_left_out(imports, parameter, value, fixed):
    head = f"import {imports}\nfrom jaxtyping import Float\ndef f({parameter}):\n"
    text = head + "    y = {}\n    return y.sum()\n"
    assert fix_source(text.format(value)) == text.format(fixed)


@pytest.mark.parametrize(
    ("imports", "length"),
    [
        ("import torch", "v.norm()"),
        ("import jax.numpy as jnp", "jnp.sum(jnp.abs(v))"),
        ("import tensorflow as tf", "tf.reduce_sum(tf.abs(v))"),
    ],
)
def test_the_fix_of_one_line_leaves_that_of_its_twin_safe(imports, length):
    text = f"{imports}\ndef f(v):\n    n = {length}\n    a = v / n\n    return a\n"
    fixed = fix_source(text)
    assert fixed != text
    [finding] = check_source(fixed.replace("return a", "return a, v[::-1] / n"))
    assert finding.fix.applicability == "safe"


def test_losses_that_may_each_be_differentiated_share_no_norm():
    body = fixed_body("v", "a = v / v.norm()", "b = v.flip(0) / v.norm()", "return a, b")
    assert sum("_one_for_zero(v.norm())" in each for each in body) == 2


@pytest.mark.parametrize(
    ("value", "says_so"),
    [
        ("q / q.norm(dim=-1, keepdim=True)", True),
        ("(q - q.mean()) / q.std()", True),
        ("torch.sqrt((q * q).sum())", False),
        ("(q * (q > 0)).sum() / (q > 0).sum()", False),
    ],
)
def test_a_fix_that_gives_bad_data_a_plausible_value_says_so(value, says_so):
    [finding] = check_source(f"import torch\ndef f(q):\n    return {value}\n")
    assert finding.fix.applicability == "safe"
    assert ("plausible value" in finding.fix.message) == says_so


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


def fixed_body(parameters, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    fixed = fix_source(f"import torch\ndef f({parameters}):\n{body}")
    return [line.strip() for line in fixed.rpartition("):\n")[2].splitlines()]


def test_a_guard_is_unsafe_if_the_same_value_breaks_what_has_no_safe_one():
    text = "import torch\ndef f(x):\n    return x / x.norm(), {}\n"
    assert check_source(text.format("x"))[0].fix.applicability == "safe"
    fix = check_source(text.format("1 / x.norm()"))[0].fix
    assert fix.applicability == "unsafe"
    assert fix.message.endswith("`1 / x.norm()` still gives NaN there")


@pytest.mark.parametrize(
    "other",
    [
        "x.flip(0) / n",
        "torch.where(n > 0, 1 / n, 0)",
        "(1 / n).detach()",
    ],
)
def test_a_guard_stays_safe_beside_what_is_harmless_or_gets_its_own(other):
    text = f"import torch\ndef f(x):\n    n = x.norm()\n    return x / n, {other}\n"
    assert "return x / _one_for_zero(n), " in fix_source(text)


def test_a_condition_that_is_named_too_late_moves_up():
    lines = ("y = torch.log(r)", "inside = r > 0", "return torch.where(inside, y, 0)")
    assert fixed_body("r", *lines) == [
        "inside = r > 0",
        "y = torch.log(torch.where(inside, r, 1))",
        "return torch.where(inside, y, 0)",
    ]


def test_a_name_that_is_read_earlier_does_not_move():
    lines = ("y = torch.log(r) + inside", "inside = r > 0", "return torch.where(inside, y, 0)")
    assert not fixed_body("r, inside", *lines)[0].startswith("inside")


def test_masks_that_spell_one_condition_share_its_name():
    lines = [f"{each} = torch.where(d > 0, {each} / d, 0)" for each in "xy"]
    assert fixed_body("x, y, d", *lines, "return x, y") == [
        "positive = d > 0",
        *(f"{it} = torch.where(positive, {it} / torch.where(positive, d, 1), 0)" for it in "xy"),
        "return x, y",
    ]


def test_a_condition_is_not_shared_across_a_change():
    first, second = (f"{each} = torch.where(d > 0, {each} / d, 0)" for each in "xy")
    body = fixed_body("x, y, d, step", first, "step(d)", second, "return x, y")
    assert (body[0], body[3]) == ("positive = d > 0", "positive_2 = d > 0")


def test_different_conditions_get_different_names():
    lines = [f"{each} = torch.where({each} > 0, 1 / {each}, 0)" for each in "ab"]
    body = fixed_body("a, b", *lines, "return a, b")
    assert (body[0], body[2]) == ("a_positive = a > 0", "b_positive = b > 0")


def test_a_guard_swaps_its_sides_and_does_not_negate_the_mask():
    body = fixed_body("x", "return torch.where(x <= 0, 0, torch.log(x))")
    assert body[-1] == "return torch.where(below, 0, torch.log(torch.where(below, 1, x)))"


@pytest.mark.parametrize(
    ("imports", "annotation", "header"),
    [
        ("import torch", "torch.Tensor", "(x: torch.Tensor) -> torch.Tensor:"),
        ("import torch\nfrom torch import Tensor", "Tensor", "(x: Tensor) -> Tensor:"),
        ("import torch\nif TYPE_CHECKING:\n    from torch import Tensor", "Tensor", "(x):"),
    ],
)
def test_a_helper_is_annotated_as_the_file_is(imports, annotation, header):
    length = LENGTH.replace("(x)", f"(x: {annotation})")
    fixed = fix_source(f"{imports}\n{length}")
    assert f"def _safe_sqrt{header}\n" in fixed
    assert fix_source(fixed + length.replace("length", "more")).count("def _safe_sqrt") == 1


def test_brackets_that_only_held_a_sum_go_with_it():
    body = fixed_body("x, y", "return x / (", "    x.abs().sum() + y.abs().sum()", ")")
    assert body[-1] == "return x / torch.where(divisor != 0, divisor, 1)"


def test_a_statement_keeps_its_hanging_indent():
    rest = "first_amount_of_the_two / second_amount_of_the_two, fallback_amount"
    text = (
        "import torch\ndef f(first_amount_of_the_two, second_amount_of_the_two, fallback_amount):\n"
        "  usable = second_amount_of_the_two > 0\n"
        f"  return torch.where(\n      usable, {rest}\n  )\n"
    )
    assert "torch.where(\n      usable,\n      first_amount" in fix_source(text)


@pytest.mark.parametrize("mask", ["usable_elements_of_the_batch", "x.gt(0)"])
def test_a_condition_is_never_bound_after_its_use(mask):
    text = (
        "import torch\ndef f(x, step):\n    usable_elements_of_the_batch = x > 0\n"
        f"    y = x.exp() + torch.log(x)\n    return torch.where({mask}, y, 0)\n"
    )
    fixed = fix_source(text)
    assert fixed != text
    assert "selected" not in fixed


def test_two_fixes_of_one_line_keep_to_the_limit_together():
    terms = " + ".join(f"({each} * {each}).sum().log()" for each in ("left_part", "right_part"))
    text = f"import torch\ndef f(left_part, right_part):\n    return {terms}\n"
    fixed = fix_source(text, Settings(unsafe_fixes=True))
    assert fixed.count("clamp") == 2
    assert max(map(len, fixed.splitlines())) <= 100


def test_an_entropy_term_that_divides_has_no_safe_fix():
    text = "import torch\ndef f(p):\n    return {}(p * torch.log(p))\n"
    assert fix_source(text.format("")) != text.format("")
    assert fix_source(text.format("1 / ")) == text.format("1 / ")


def test_a_guarded_norm_is_quiet_beside_both_versions_of_tensorflow():
    imports = "import tensorflow.compat.v1 as tf1\nimport tensorflow.compat.v2 as tf\n"
    fixed = fix_source(f"{imports}def f(a, b):\n    return tf.norm(a - b)\n")
    assert fixed.count("def _safe_norm") == 1
    assert check_source(fixed, Settings(strict=True)) == []


def test_a_root_that_is_never_taken_at_0_gets_no_guard_against_0():
    text, strict = "import torch\ndef f(a):\n    return torch.sqrt(1 / a)\n", Settings(strict=True)
    [finding] = check_source(text, strict)
    assert finding.message == "The gradient is NaN when `1 / a` is negative."
    assert fix_source(text, strict) == text
    fixed = fix_source(text, Settings(strict=True, unsafe_fixes=True))
    assert fixed.count("sqrt") == 1
    assert check_source(fixed, strict) == []
