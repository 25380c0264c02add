from collections.abc import Iterator
from dataclasses import replace

from gradlint import Facts, Floor, Hazard, Node, Op, Rule
from gradlint.facts.singularities import Family
from gradlint.rulebook import phrases
from gradlint.rulebook.reached import exposure, hazard

_FAMILIES = (Family.ROOT, Family.LOG, Family.DIVISION, Family.INVERSE_TRIG, Family.POWER)
_SMALLEST_DENORMAL = 1.5e-45


class VanishingEpsilon(Rule):
    """An epsilon that rounds away, or that a compiler folds away.

    ## Why it matters

    The guard looks right and does nothing:

    - `1 - 1e-8` is exactly 1 in float32, and `1 - 1e-7` is 1 in both half precisions.
    - `1e-12` is 0 in float16, and JAX and TensorFlow flush `1e-40` to 0 in float32.
    - `jax.jit` and `tf.function` rewrite `1 - x + 1e-8` as `(1 + 1e-8) - x`. The code works
      eagerly and fails when compiled.

    A tensor is taken to be float32 unless the code states its dtype. In a file that mentions
    float64, an unstated dtype is reported only with `--strict`.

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
    operations = (
        *(Op.SQRT, Op.RSQRT, Op.POW, Op.LOG, Op.LOG1P, Op.XLOGY, Op.DIV, Op.RECIPROCAL),
        *(Op.ACOS, Op.ASIN, Op.ATANH, Op.ACOSH),
    )

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = exposure(node, facts, *_FAMILIES, with_lost_epsilon=True)
        witness, framework = found and found.witness, found and facts.framework(node)
        if not found or not witness or not witness.lost_epsilon or not framework:
            return
        written = facts.bounds(witness.lost_epsilon).written or 0.0
        dtype = facts.traits(found.singularity.operand).dtype or "float32"
        survives = (
            framework.keeps_denormals
            and dtype != "float16"
            and _SMALLEST_DENORMAL < written < 1e-37
        )
        if survives and node.op is Op.SQRT:
            return
        plain = hazard(found, facts, "the operand still reaches the singular point", "Use a floor.")
        how = (
            f"is folded away by {framework.folds_constants}"
            if witness.folded
            else f"rounds away in {dtype}"
        )
        repair = plain.repair and replace(plain.repair, safe=False)
        if witness.folded and isinstance(repair, Floor):
            repair = replace(repair, low=written)
        trigger = _trigger(witness.origin, witness.lost_epsilon, facts)
        yield replace(
            plain,
            message=f"The epsilon {how}, so the gradient is NaN when {trigger}.",
            trigger=phrases.plain(trigger),
            repair=repair,
        )


def _trigger(guard: Node, constant: Node, facts: Facts) -> str:
    index = 0 if guard.inputs[0] is not constant else 1
    point = round(facts.bounds(constant).written or 0.0)
    return f"{phrases.operand(guard, index)} is {-point if guard.op is Op.ADD else point}"
