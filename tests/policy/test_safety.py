"""Each thing that makes a fix unsafe, alone, beside a near twin whose fix is safe."""

import pytest

from gradlint import Settings, check_source, fix_source

PRELUDES = {
    "torch": "import torch as xp\n",
    "jax": "import jax.numpy as xp\n",
    "keras": "from keras import ops as xp\n",
}
UNIT = "x / xp.sqrt(xp.sum(x * x))"
LOG_SUM = "xp.log(xp.sum(xp.exp(x), {}))"
GUARDED = "xp.where(x > 0, {}, 0.0)"
LOOKS_FOR_NAN, COMPARES = "looks for the NaN", "sees 0, not NaN"


def function(*lines, after=""):
    body = "".join(f"    {each}\n" for each in lines)
    return f"def f(x, axes, p):\n    x = x - xp.tanh(p)\n{body}{after}\n"


def entropy(*lines):
    return function("p = xp.abs(x)", "logs = xp.log(p)", *lines)


# The words of the cost, or None for a safe fix.
PROGRAMS = {
    "a quotient": (function(f"return {UNIT}"), None),
    "isnan": (function(f"u = {UNIT}", "return xp.isnan(u), u"), LOOKS_FOR_NAN),
    "isfinite of a sum": (function(f"u = {UNIT} + 1", "return xp.isfinite(u), u"), LOOKS_FOR_NAN),
    "unequal to itself": (function(f"u = {UNIT}", "return u != u, u"), LOOKS_FOR_NAN),
    "a maximum that skips NaN": (function(f"u = {UNIT}", "return xp.fmax(u, p), u"), LOOKS_FOR_NAN),
    "tested by a caller": (
        function(f"return {UNIT}", after="def g(x): return xp.isnan(f(x, 0, x))"),
        LOOKS_FOR_NAN,
    ),
    "another value is tested": (
        function(f"return {UNIT}", after="def g(y): return xp.isnan(y)"),
        None,
    ),
    "a global that is tested": (
        function("global u", f"u = {UNIT}", after="def g(): return xp.isnan(u)"),
        LOOKS_FOR_NAN,
    ),
    "an attribute that is tested": (
        "class A:\n"
        f"    def f(self, x):\n        x = xp.tanh(x) - 1\n        self.u = {UNIT}\n"
        "    def g(self): return xp.isnan(self.u)\n",
        LOOKS_FOR_NAN,
    ),
    "a test that 0 passes": (function(f"u = {UNIT}", "return u < 0.5, u"), COMPARES),
    "a test that 0 fails, as NaN does": (function(f"u = {UNIT}", "return u > 0.5, u"), None),
    "a test against a variable": (function(f"u = {UNIT}", "return u > p, u"), COMPARES),
    "a test of a later value": (function(f"u = {UNIT}", "return u + 1 > 0.5, u"), COMPARES),
    "an entropy": (entropy("return xp.sum(p * logs)"), None),
    "a logarithm that is also returned": (entropy("return xp.sum(p * logs), logs"), "other code"),
    "one axis": (function(f"return {LOG_SUM.format(1)}"), None),
    "several axes": (function(f"return {LOG_SUM.format((0, 1))}"), None),
    "a root that is added to 1": (function("return 1 / (1 + xp.sqrt(xp.sum(x * x)))"), None),
    "a root under a logarithm": (
        function("return xp.log(2 * xp.sqrt(xp.sum(x * x)))"),
        "logarithm",
    ),
    "a root beside a tiny constant": (
        function("return xp.cos(p) / (1e-30 + xp.sqrt(xp.sum(x * x)))"),
        "can still be 0",
    ),
    "a small stand-in": (function(f"return {GUARDED.format('xp.exp(1 / x)')}"), None),
    "a stand-in that overflows": (
        function(f"return {GUARDED.format('xp.exp(200 * (1 / x))')}"),
        "may overflow",
    ),
    "a stand-in under a power": (
        function(f"return {GUARDED.format('(100 * (1 / x)) ** 8')}"),
        "may overflow",
    ),
}


@pytest.mark.parametrize("framework", PRELUDES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fix_is_unsafe_for_the_reason_that_it_gives(name, framework):
    program, cost = PROGRAMS[name]
    fix = check_source(PRELUDES[framework] + program, Settings(strict=True))[0].fix
    assert fix.applicability == ("unsafe" if cost else "safe"), fix.message
    assert not cost or cost in fix.message


def test_the_epsilon_style_stays_exact_where_an_epsilon_would_round_away():
    source = PRELUDES["torch"] + function("x = x.{}()", "return xp.sqrt(xp.sum(x * x))")
    style = Settings(fix_style="epsilon")
    assert "1e-12" in fix_source(source.format("float"), style)
    assert "_safe_sqrt" in fix_source(source.format("half"), style)


WRITES = {
    "an item": "y[0] = 0",
    "an operator": "y -= 1",
    "a method": "y.sub_(1)",
    "a view": "y[0].sub_(1)",
    "a second name": "z = y.view(-1); z.sub_(1)",
    "a transpose": "y.T.sub_(1)",
    "an option": "xp.nn.functional.elu(y, 1.0, True)",
    "an unknown function": "p(y)",
    "a global": "global z; z = y",
}
READS = {"a product": "z = y * 2", "its shape": "z = y.shape", "an addend": "p += y"}


@pytest.mark.parametrize("use", [*WRITES, *READS])
def test_a_result_that_the_backward_pass_needs_is_copied_if_it_may_be_written(use):
    lines = (f"y = {LOG_SUM.format(1)}", {**WRITES, **READS}[use], "return y.sum()")
    fixed = fix_source(PRELUDES["torch"] + function(*lines))
    assert "logsumexp" in fixed
    assert (".clone()" in fixed) == (use in WRITES)
