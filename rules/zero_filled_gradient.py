from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes
from gradlint.facts.bounds import guards
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import GRADIENTS
from gradlint.ir.nodes import literal
from gradlint.rulebook.losses import penalised_in


class ZeroFilledGradient(Rule):
    """A None gradient replaced by zeros on its way into a loss.

    ## Why it matters

    None means that the output does not depend on that input as far as the framework can see, which
    in a penalty is a bug. Zeros make the error go away and the penalty a constant. Training runs,
    and that term does nothing.

    Zeros in the gradients that go to an optimizer are harmless, and are not reported.

    ## Example

    ```python
    import tensorflow as tf

    def slope_loss(score, x):
        slopes = tf.gradients(score, x)[0]
        slopes = tf.zeros_like(x) if slopes is None else slopes
        return tf.reduce_mean(tf.square(slopes))
    ```

    Use instead:

    ```python
    import tensorflow as tf

    def slope_loss(critic, x):
        slopes = tf.gradients(critic(x), x)[0]
        return tf.reduce_mean(tf.square(slopes))
    ```

    ## Fix

    There is none. Find out why the gradient is None; `disconnected-gradient` lists the causes.
    """

    code = "GRD503"
    name = "zero-filled-gradient"
    operations = (Op.MERGE, *sorted(GRADIENTS))
    needs = GRADIENTS

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        gradient = _filled_gradient(node)
        if gradient and (loss := penalised_in(node, facts)):
            yield Hazard(
                node,
                "Zeros stand in for a missing gradient, which switches this term of the loss off.",
                confidence=Confidence.HIGH if node.op is Op.MERGE else Confidence.MEDIUM,
                trigger="the gradient is None",
                label="None becomes zeros here",
                evidence=[(gradient, "None if it is disconnected"), (loss, "a constant then")],
                advice="Connect the gradient instead.",
            )


def _filled_gradient(node: Node) -> Node | None:
    if node.op is not Op.MERGE:
        return node if literal(node.options.zero_filled) in conventions.ZERO_FILLS else None
    for value, branch in zip(node.inputs, node.sides, strict=True):
        if value.op is not Op.FILLED or shapes.number(value) != 0:
            continue
        for link in guards(branch, node.branch):
            test = shapes.unwrap(link.condition, frozenset({Op.NOT}))
            if test.op is Op.IS_NONE:
                source = shapes.unwrap(test.inputs[0], frozenset({Op.INDEX}))
                return source if source.op in GRADIENTS else None
    return None
