"""Scripts in the real frameworks: compiled hazards, refutations, and every row of the dialects."""

import math

import pytest
from proving import assert_confirms, function, proof, proofs, run

from gradlint.prove.dialects import DIALECTS
from gradlint.prove.operations import ALONG_AXIS, RECORDS, TO_SCALAR

pytestmark = pytest.mark.frameworks


@pytest.mark.parametrize(
    ("framework", "parameters", "result"),
    [
        ("torch", "a, b", "torch.acos(F.cosine_similarity(a, b))"),
        ("torch", "a, b", "torch.acos((F.normalize(a) * F.normalize(b)).sum(-1))"),
        ("torch", "a, b", "torch.sqrt(torch.stack([a * a, b * b]).sum(0))"),
        ("torch", "x, gamma=2.0", "(1 - torch.sigmoid(x)) ** gamma"),
        ("torch", "x", "torch.log(x)[x > 0]"),
        ("torch", "x", "torch.special.entr(x)"),
        ("torch", "x", "torch.sqrt(x.double().var())"),
        ("torch", "x, mask", "(x * mask).sum() / mask.sum()"),
        ("torch", "x", "torch.exp(x) / torch.exp(x).sum(-1, keepdim=True)"),
        ("torch", "m, raw, y", "(y - m) ** 2 / F.softplus(raw)"),
        ("torch", "m, raw, y", "torch.distributions.Normal(m, raw.exp()).log_prob(y)"),
        ("torch", "x, y", "torch.where(y.isnan(), 0.0, (x - y) ** 2)"),
        ("torch", "x, m", "x.softmax(-1) * x.masked_fill(m, -torch.inf).log_softmax(-1)"),
        ("torch", "logp, old_logp", "(logp.half() - old_logp.half()).exp().clamp(0.8, 1.2)"),
        ("torch", "x", "F.normalize(x.half(), dim=-1)"),
        ("torch", "logp", "torch.log1p(-logp.exp())"),
        ("torch", "a, b", "(a * b).sum() / (a.sum() + b.sum())"),
        ("torch", "x", "(x - x.min()) / (x.max() - x.min())"),
        ("jax", "x, y", "jnp.where(jnp.isfinite(y), jnp.tanh(x) * y, 0.0)"),
        ("tensorflow", "x", "tf.math.l2_normalize(tf.cast(x, tf.float16))"),
        ("jax", "a, b", "optax.cosine_similarity(a, b)"),
        ("jax", "x", "jnp.linalg.norm(x, ord=3)"),
        ("jax", "a, b", "jnp.angle(jax.lax.complex(a, b))"),
        ("jax", "x", "jnp.log(x).at[x <= 0].set(0)"),
        ("jax", "x", "jnp.where(x > 0, jnp.sqrt(x), 1 / x)"),
        ("tensorflow", "x", "tf.math.multiply_no_nan(tf.math.log(x), tf.cast(x > 0, tf.float32))"),
        ("tensorflow", "x", "tf.linalg.global_norm([x])"),
        ("tensorflow", "x", "tf.sqrt(tf.reduce_sum(tf.cast(x, tf.float64) ** 2))"),
        ("keras", "x, y_true", "ops.std(x - y_true)"),
        ("keras", "x", "ops.log(1 - x + 1e-8)"),
    ],
)
def test_a_finding_confirms(framework, parameters, result):
    built = proofs(function(framework, parameters, f"return {result}"))
    assert built
    for each in built:
        assert_confirms(each.script)


def test_a_finding_of_low_confidence_confirms():
    masked = "torch.softmax(scores.masked_fill(padding, float('-inf')), dim=-1)"
    assert_confirms(
        proof(function("torch", "scores, padding", f"return {masked}"), low=True).script
    )


@pytest.mark.parametrize(
    ("framework", "result", "compiled"),
    [
        ("jax", "jnp.log(1 - x + 1e-8)", "jax.jit(run)"),
        ("tensorflow", "tf.math.log(1 - x + 1e-8)", "tf.function(run, autograph=False)"),
        (
            "tensorflow",
            "tf.where(x > 0, tf.sqrt(x), 0.0)",
            "tf.function(run, autograph=False, jit_compile=True)",
        ),
    ],
)
def test_a_compiled_hazard_is_run_compiled(framework, result, compiled):
    script = proof(function(framework, "x", f"return {result}")).script
    assert_confirms(script)
    assert not run(script.replace(compiled, "run")).is_confirmed


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("[0.0, 0.0]", "[3.0, 4.0]", "the gradient is finite as written"),
        ("+ 1e-12", "+ 0", "not finite with the fix either"),
    ],
)
def test_the_verdict_comes_from_the_run(old, new, verdict):
    source = function("torch", "x", "return torch.sqrt((x * x).sum())")
    script = proof(source, fix_style="epsilon").script
    refuted = run(script.replace(old, new))
    assert not refuted.is_confirmed
    assert verdict in refuted.output


def test_an_empty_selection_is_judged_by_its_value():
    source = function(
        "torch", "x, labels", "keep = labels > 0", "return x[keep].sum() / keep.sum()"
    )
    verdict = run(proof(source).script)
    assert verdict.is_confirmed
    assert "the value is not finite" in verdict.output


X, Y = [0.3, 0.6], [0.5, 0.2]
OPERANDS = {
    **dict.fromkeys(["maximum", "minimum", "atan2", "hypot", "xlogy", "angle"], (X, Y)),
    **dict.fromkeys(["divide_no_nan", "multiply_no_nan", "is_close", "cosine", "distance"], (X, Y)),
    **dict.fromkeys(["maximum_number", "minimum_number"], (X, 0.5)),
    **dict.fromkeys(["p_norm", "p_normalize"], (X, 3)),
    **dict.fromkeys(["any", "all", "cast"], ([True, False],)),
    "acosh": ([1.5, 2.0],),
    "clip": (X, 0.4, 0.5),
    "floored_cosine": (X, Y, 1e-6),
    "floored_normalize": (X, 1e-12),
    "kl": (X, Y),
    "where": ([True, False], X, Y),
    "where_number": ([True, False], 1, Y),
    "tensor": (0.5,),
    "join": (X, Y),
}


def predicted(name, operands):
    vectors = [each if isinstance(each, list) else [each] for each in operands]
    if name == "join":
        return [each for vector in vectors for each in vector]
    record = RECORDS[name.removesuffix("_number")]
    compute = record.value
    if record.name in ALONG_AXIS | TO_SCALAR:
        return compute(*vectors) if record.name in ALONG_AXIS else [compute(*vectors)]
    length = max(map(len, vectors))
    return [compute(*(each[at % len(each)] for each in vectors)) for at in range(length)]


@pytest.mark.parametrize("framework", DIALECTS)
def test_every_call_computes_what_the_rehearsal_expects(framework):
    import numpy as np

    dialect, namespace = DIALECTS[framework], {}
    exec(dialect.imports + ("\nimport optax" if framework == "jax" else ""), namespace)
    for name, template in dialect.calls.items():
        operands = OPERANDS.get(name, (X,))
        texts = [f"{dialect.array}({x})" if isinstance(x, list) else str(x) for x in operands]
        call = template.format(*texts, all=", ".join(texts), dtype=dialect.dtype.format("float32"))
        # PyTorch corrects a variance by default, which moves no singular point.
        scale = {"var": 2, "std": math.sqrt(2)}.get(name, 1) if framework == "torch" else 1
        expected = [scale * each for each in predicted(name, operands)]
        actual = np.asarray(eval(call, namespace), dtype=float).ravel().tolist()
        assert actual == pytest.approx(expected, rel=1e-4), call
