from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes
from gradlint.facts.zeros import zero_of
from gradlint.rulebook import phrases
from gradlint.rulebook.repairs import GuardOrigin


class AngleAtOrigin(Rule):
    """An `atan2` or `angle` of a vector that can be zero.

    ## Why it matters

    The origin has no direction. JAX and TensorFlow return the angle 0 there, with a gradient of
    0 / 0. PyTorch returns a gradient of 0, and is not reported.

    The rule reports the two components of one vector, or two differences. With `--strict` it
    reports any operands that are not kept off 0.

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
        return jnp.arctan2(v[1], jnp.where((v[1] != 0) | (v[0] != 0), v[0], 1))
    ```

    ## Fix

    The safe fix moves the origin to (1, 0), whose angle is also 0. `angle` has no fix.
    """

    code = "GRD107"
    name = "angle-at-origin"
    operations = (Op.ATAN2, Op.ANGLE)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if not facts.is_differentiated(node) or facts.breakage(node) is None:
            return
        zeros = [
            zero_of(each, facts.operand(node, index), facts.trait_analysis)
            for index, each in enumerate(node.inputs)
        ]
        parts = [shapes.unwrap(each, shapes.SIGNS) for each in node.inputs]
        if None in zeros or {each.op for each in parts} == {Op.SIN, Op.COS}:
            return
        ordinary = Confidence.LOW not in zeros and _are_one_vector(parts, facts)
        operands = " and ".join(phrases.operand(node, index) for index in range(len(parts)))
        trigger = f"{operands} {'are' if len(parts) > 1 else 'is'} 0"
        yield Hazard(
            node,
            f"The gradient is NaN when {trigger}.",
            confidence=Confidence.MEDIUM if ordinary else Confidence.LOW,
            trigger=phrases.plain(trigger),
            label="the origin has no direction",
            repair=GuardOrigin(node, message="move the origin", safe=True)
            if len(parts) > 1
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
