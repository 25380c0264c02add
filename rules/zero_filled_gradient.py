from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule, Why
from gradlint.ops import GRADIENTS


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
    operations = GRADIENTS | {Op.MERGE}
    needs = GRADIENTS

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        gradient = facts.zero_filled(node)
        if gradient and (loss := facts.penalised_in(node)):
            yield Hazard(
                node,
                "Zeros stand in for a missing gradient, which switches this term of the loss off.",
                reasons=[Why.EXPECTS_NONE.at(node)],
                trigger="the gradient is None",
                label="None becomes zeros here",
                evidence=[(gradient, "None if it is disconnected"), (loss, "a constant then")],
                advice="Connect the gradient instead.",
            )
