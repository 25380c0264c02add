from collections.abc import Iterator
from dataclasses import replace

from gradlint import (
    Facts,
    Family,
    Floor,
    Hazard,
    Message,
    Node,
    Op,
    Rule,
    SetKeyword,
    Why,
    number,
    unwrap,
)
from gradlint.ops import singular_operations

_FAMILIES = (Family.ROOT, Family.LOG, Family.DIVISION, Family.EDGE, Family.POWER, Family.NORM)
_SMALLEST_DENORMAL = 1.5e-45


class VanishingEpsilon(Rule):
    """An epsilon that rounds away, or that a compiler folds away.

    ## Why it matters

    The guard looks right and does nothing:

    - `1 - 1e-8` is exactly 1 in float32, and `1 - 1e-7` is 1 in both half precisions.
    - `1e-12` is 0 in float16, and JAX and TensorFlow flush `1e-40` to 0 in float32.
    - `jax.jit` and `tf.function` rewrite `1 - x + 1e-8` as `(1 + 1e-8) - x`. The code works
      eagerly and fails when compiled.

    The defaults of `F.normalize`, `F.cosine_similarity`, `l2_normalize` and Adam are 0 in float16
    too.

    A tensor is float32 unless the code [states another precision](analysis.md#precision). In a file
    that mentions float64, an unstated dtype is reported only with `--strict`.

    ## Example

    ```python
    import torch

    def angle(cosine):
        return torch.acos(cosine.clamp(-1 + 1e-8, 1 - 1e-8))
    ```

    Use instead:

    ```python
    import torch

    def angle(cosine):
        return torch.acos(cosine.clamp(-1 + 1e-7, 1 - 1e-7))
    ```

    ## Fix

    The fix is a margin or a floor that survives. It is unsafe, since it changes an epsilon that you
    chose.
    """

    code = "GRD302"
    name = "vanishing-epsilon"
    operations = singular_operations(*_FAMILIES) | {Op.OPTIMIZER}
    supersedes = ("GRD1", "GRD4")

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if node.op is Op.OPTIMIZER:
            yield from _of_optimizer(node, facts)
            return
        found = facts.exposure(node, *_FAMILIES, lost_epsilon=True)
        witness, framework = found and found.witness, found and facts.framework(node)
        if not found or not witness or not witness.lost_epsilon or not framework:
            return
        written = facts.bounds(witness.lost_epsilon).written or 0.0
        dtype = facts.traits(found.singularity.operand).dtype or "float32"
        is_denormal = dtype != "float16" and _SMALLEST_DENORMAL < written < 1e-37
        if is_denormal and framework.keeps_denormals and node.op is Op.SQRT:
            return
        label = "the bad value still gets through"
        hazard = facts.describe(found, label=label, advice="Use a floor.")
        how = (
            f"is folded away by {framework.folds_constants}"
            if witness.folded
            else f"rounds away in {dtype}"
        )
        repair = hazard.repair and replace(
            hazard.repair, cost="it changes an epsilon that you chose"
        )
        if witness.folded and isinstance(repair, Floor):
            repair = replace(repair, low=written)
        is_own = witness.origin is node
        trigger = (
            facts.trigger(found)
            if is_own
            else _trigger(witness.origin, witness.lost_epsilon, facts)
        )
        message = Message(
            trigger, cause=f"the epsilon {how}", breakage=found.breakage, framework=framework
        )
        yield replace(hazard, message=message, repair=repair)


def _of_optimizer(node: Node, facts: Facts) -> Iterator[Hazard]:
    weights, epsilon = node.inputs[0], node.options.epsilon
    if weights.op is not Op.CALL or not weights.inputs or not epsilon:
        return
    model = unwrap(weights.inputs[-1], {Op.IDENTITY})
    format_ = facts.float_format(model)
    is_stated = model.options.dtype or model.dtype
    if is_stated and format_.floor and (number(epsilon) or 1) < format_.smallest / 2:
        cost = "the optimizer takes smaller steps where gradients are small"
        yield Hazard(
            node,
            Message(
                "a gradient is small",
                cause="the epsilon rounds away in float16",
                outcome="a step makes the weight infinite or NaN",
            ),
            reasons=[
                Why.HALF_WEIGHTS.at(model),
                Why.TO_BE_TRAINED.at(node),
            ],
            label="this divides by the root of a mean of squares",
            evidence=[(model, "the weights are float16")],
            repair=SetKeyword(node, "eps", format_.floor, message="pass an epsilon", cost=cost),
            advice="Keep the weights in float32, and use autocast.",
        )


def _trigger(guard: Node, constant: Node, facts: Facts) -> str:
    index = 0 if guard.inputs[0] is not constant else 1
    point = round(facts.bounds(constant).written or 0.0)
    return f"{facts.quote(guard, index)} is {-point if guard.op is Op.ADD else point}"
