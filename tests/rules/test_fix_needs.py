"""A fix is written plainly where its needs are shown, and says what it costs where none can be."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from gradlint import Op, Settings, check_source, fix_source
from gradlint.ops.intervals import INF, Range
from gradlint.ops.singular import Family, Singular

UNSAFE = Settings(unsafe_fixes=True)


def source(*lines, parameters="x", imports="import torch"):
    return f"{imports}\ndef f({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("later", "is_copied"),
    [
        ("return gate.mean()", False),
        ("return torch.cat([gate, x]) * gate.shape[0]", False),
        ("return gate[0].view(-1) + 1", False),
        ("return gate", True),
        ("return gate.view(-1)", True),
        ("return layer(gate) + 1", True),
        ("x.gate = gate; return gate + 1", True),
        ("return torch.add(x, gate, out=gate) + 1", True),
    ],
)
def test_a_result_is_copied_only_if_it_may_be_written(later, is_copied):
    fixed = fix_source(source("gate = 1 / (1 + torch.exp(-x))", later, parameters="x, layer"))
    assert f"gate = torch.sigmoid(x){'.clone()' * is_copied}\n" in fixed


@pytest.mark.parametrize(
    ("operand", "written"),
    [
        ("x", "x * 1.0"),
        ("x - 1", "(x - 1) * 1.0"),
        ("x / 2", "x / 2"),
        ("torch.nn.Linear(2, 2)(x)", "torch.nn.Linear(2, 2)(x)"),
        ("x.float()", "x.float().clone()"),
    ],
)
def test_an_operand_is_converted_only_if_it_may_be_whole_or_shared(operand, written):
    fixed = fix_source(source(f"return torch.log(1 + torch.exp({operand}))"))
    assert fixed.endswith(f"softplus({written})\n")


@pytest.mark.parametrize(
    ("parameter", "first", "is_shown"),
    [
        ("mask", "pass", False),
        ("mask: torch.Tensor", "pass", True),
        ("mask: 'torch.Tensor'", "pass", True),
        ("mask: torch.Tensor | None = None", "pass", True),
        ("mask: Union[torch.Tensor, 'np.ndarray']", "pass", False),
        ("mask", "mask = mask.float()", True),
        ("mask", "mask = mask.cumsum(0)", False),
        ("mask", "x = x + torch.sum(mask > 1)", True),
        ("mask", "x = x + torch.sum(mask) if x.ndim else x", False),
        ("mask", "x = x + torch.as_tensor(mask)", False),
    ],
)
def test_what_shows_a_tensor(parameter, first, is_shown):
    text = source(first, "return (x * mask).sum() / mask.sum()", parameters=f"x, {parameter}")
    fixed = fix_source(text, Settings(strict=True))
    assert ("torch.where(" in fixed, "== 0)" in fixed) == (is_shown, not is_shown)


@pytest.mark.parametrize(
    ("lines", "cost"),
    [
        (
            ["return x[x > 0].mean()"],
            "it works only if `x[x > 0]` is a tensor, and not a NumPy array or a number",
        ),
        (
            ["p = torch.sigmoid(x)", "return torch.log(p), p"],
            "a gradient with respect to `p` would leave this term out",
        ),
        (["return torch.log(1 + torch.exp(x)) * 1j"], "it fails if `x` is complex"),
    ],
)
def test_an_unsafe_fix_names_what_it_needs(lines, cost):
    [finding] = check_source(source(*lines))
    assert finding.fix.applicability == "unsafe"
    assert finding.fix.message.endswith(f"; {cost}")


def test_a_comment_does_not_make_a_file_complex():
    [finding] = check_source(source("return torch.log(1 + torch.exp(x))  # not complex, no fft"))
    assert finding.fix.applicability == "safe"


def test_a_test_for_nan_elsewhere_in_the_file_counts_only_if_the_value_reaches_it():
    text = source("return x / x.norm()") + "def g(a, b):\n    y = f(a)\n    return y, {}.isnan()\n"
    found = [check_source(text.format(each))[0].fix.applicability for each in "by"]
    assert found == ["safe", "unsafe"]


def test_an_unsafe_fix_keeps_a_global_too():
    text = source("global p", "p = torch.sigmoid(x)", "return -torch.log(p)")
    fixed = fix_source(text, UNSAFE)
    assert "    p = torch.sigmoid(x)\n" in fixed
    assert "return -torch.nn.functional.logsigmoid(" in fixed


def test_a_step_that_cannot_keep_its_name_has_no_fix():
    line = 'return tf.math.log(tf.nn.softmax(x, name="p"))'
    [finding] = check_source(source(line, imports="import tensorflow as tf"))
    assert finding.fix is None


def test_two_helpers_for_one_framework_get_two_names():
    lines = ("a = tf.sqrt(tf.reduce_sum(x * x))", "return a, K.sqrt(K.sum(y * y))")
    imports = "import tensorflow as tf\nfrom tf_keras import backend as K"
    fixed = fix_source(source(*lines, parameters="x, y", imports=imports))
    defined = [line for line in fixed.splitlines() if line.startswith("def _safe")]
    assert len(defined) == len(set(defined)) > 0
    assert check_source(fixed) == []


@pytest.mark.parametrize(
    ("points", "domain", "operand", "written"),
    [
        ((0.0, 1.0), Range(0, 1), "x.clamp(0, 1)", "x.clamp(1e-7, 1 - 1e-7)"),
        ((-0.5, 0.5), Range(-0.5, 0.5), "x.clamp(-0.5, 0.5)", "x.clamp(-0.5 + 1e-7, 0.5 - 1e-7)"),
        ((50.0,), Range(50, INF), "x.clamp(min=50)", "x.clamp(min=50 + 1e-5)"),
        ((0.0,), Range(-INF, 0), "x", 'x.clamp(float("-inf"), -1e-7)'),
    ],
)
def test_a_margin_is_taken_from_the_operations_record(points, domain, operand, written):
    record = replace(Op.ACOS.record, singular=Singular(Family.EDGE, "arc", points, domain))
    settings = Settings(unsafe_fixes=True, strict=True)
    with patch.object(Op.ACOS, "record", record):
        fixed = fix_source(source(f"return torch.acos({operand})"), settings)
    assert fixed.endswith(f"torch.acos({written})\n")


@pytest.mark.frameworks
@pytest.mark.parametrize(
    "line",
    ["K.sqrt(K.sum(x * x))", "K.std(x)", "K.abs(K.sum(x)) ** 0.3", "K.sum(x) * K.log(K.sum(x))"],
)
def test_the_gradient_of_a_scalar_is_0_at_the_trigger_and_not_none(line, folder):
    import fixture_runs as runs
    import tensorflow as tf

    text = source(f"return {line}", imports="from tf_keras import backend as K")
    x = tf.Variable([0.0, 0.0])
    with tf.GradientTape() as tape:
        y = runs.load(fix_source(text), folder)(x)
    assert tape.gradient(y, x).numpy().tolist() == [0, 0]
