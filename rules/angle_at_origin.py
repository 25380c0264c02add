from collections.abc import Iterator

from gradlint import (
    Effect,
    Facts,
    Family,
    GuardOrigin,
    Hazard,
    Message,
    Node,
    Op,
    Rule,
    Why,
    unwrap,
)
from gradlint.ops import SIGNS, singular_operations


class AngleAtOrigin(Rule):
    """An `atan2` or `angle` of a vector that can be zero.

    ## Why it matters

    The origin has no direction. JAX and TensorFlow return the angle 0 there, with a gradient of
    0 / 0. So does PyTorch's `atan2` before 2.10, and its second derivative in every version.

    The rule reports the two components of one vector, or two differences. With `--strict` it
    reports any operands that are not kept off 0. PyTorch's is reported by default only if the
    project's oldest version is below 2.10, or the code around it takes the gradient.

    ## Example

    ```python
    import jax.numpy as jnp

    def heading(v):
        return jnp.arctan2(v[1], v[0])
    ```

    Use instead:

    ```python
    import jax.numpy as jnp

    def heading(v):
        off_origin = (v[1] != 0) | (v[0] != 0)
        return jnp.arctan2(v[1], jnp.where(off_origin, v[0], 1))
    ```

    ## Fix

    The safe fix moves the origin to (1, 0), whose angle is also 0. `angle` has no fix.
    """

    code = "GRD107"
    name = "angle-at-origin"
    operations = singular_operations(Family.ANGLE)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if not facts.is_differentiated(node) or (breakage := facts.breakage(node)) is None:
            return
        indices = range(len(node.inputs))
        reasons = [zero for index in indices if (zero := facts.zero(node, index))]
        parts = [unwrap(each, SIGNS) for each in node.inputs]
        if len(reasons) < len(parts) or {each.op for each in parts} == {Op.SIN, Op.COS}:
            return
        if not _are_one_vector(parts, facts):
            reasons.append(Why.NO_VECTOR.at(node))
        framework = facts.framework(node)
        is_targeted = framework is not None and framework.name in facts.settings.target_versions
        if breakage.fixed_in and not is_targeted and not facts.flow.root(node):
            reasons.append(Why.OLD_VERSION.at(node))
        operands = " and ".join(facts.quote(node, index) for index in indices)
        is_pair = len(parts) > 1
        yield Hazard(
            node,
            Message(
                f"{operands} {'are' if is_pair else 'is'} 0",
                breakage=breakage,
                framework=framework,
            ),
            reasons=[Why.ZERO_VECTOR.at(node), *reasons],
            label="the origin has no direction",
            repair=GuardOrigin(
                node,
                message="avoid the point (0, 0), where the angle has no gradient",
                effect=Effect.ZERO_SLOPE,
            )
            if is_pair
            else None,
            advice="Replace the origin by 1 with an inner `where`.",
        )


def _are_one_vector(parts: list[Node], facts: Facts) -> bool:
    if len(parts) == 1:
        return parts[0].op in (Op.SUB, Op.COMPLEX)
    y, x = parts
    if y.op is x.op and y.op in (Op.INDEX, Op.SMOOTH):
        # A column of a matrix, such as a rotation's, is seldom zero.
        is_matrix = (
            y.op is Op.INDEX and sum(isinstance(each.value, int) for each in y.inputs[1].inputs) > 1
        )
        return facts.same(y.inputs[0], x.inputs[0]) and not is_matrix
    return y.op is x.op is Op.SUB and not any(
        part.op is Op.MUL or facts.traits(part).is_constant
        for each in parts
        for part in each.inputs
    )
