from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes, tapes
from gradlint.rulebook import phrases
from gradlint.rulebook.repairs import Watch


class DisconnectedGradient(Rule):
    """A gradient that is always None.

    ## Why it matters

    TensorFlow answers None, and no error, when it sees no path from the source to the target:

    - A tape follows variables by itself, and other tensors only after `tape.watch`.
    - A tape records only inside its `with` block, so a loss computed after it is unknown to it.
    - In the loss of a `multi_gpu_model`, `y_pred` is the replicas' outputs concatenated, which do
      not depend on the inner model's tensors. Take the gradient of the inner model's own output.
      Do not fill in zeros: that switches the penalty off.

    ## Example

    ```python
    import tensorflow as tf

    def slopes(critic, real, fake):
        mixed = (real + fake) / 2
        with tf.GradientTape() as tape:
            score = critic(mixed)
        return tape.gradient(score, mixed)
    ```

    Use instead:

    ```python
    import tensorflow as tf

    def slopes(critic, real, fake):
        mixed = (real + fake) / 2
        with tf.GradientTape() as tape:
            tape.watch(mixed)
            score = critic(mixed)
        return tape.gradient(score, mixed)
    ```

    ## Fix

    An unwatched tensor gets `tape.watch`, which is unsafe since it changes what is trained. The
    other two have no fix.
    """

    code = "GRD502"
    name = "disconnected-gradient"
    operations = (Op.TAPE_GRADIENT, Op.SYMBOLIC_GRADIENT)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if node.op is Op.SYMBOLIC_GRADIENT:
            outputs = shapes.unwrap(node.inputs[0], shapes.SIGNS | {Op.SUM, Op.MEAN})
            if outputs.op is Op.REPLICA_OUTPUT:
                reason = f"{phrases.operand(node)} joins the replicas' outputs"
                advice = "Differentiate the inner model's own output."
                yield _hazard(node, reason, [], advice)
        elif target := tapes.unrecorded_target(node, facts):
            reason = f"{phrases.operand(node)} is computed outside the tape"
            steps = [(target, "the tape is not recording here")]
            yield _hazard(node, reason, steps, "Move it into the `with` block.")
        elif tensor := tapes.unwatched_source(node, facts):
            reason = f"the tape does not watch {phrases.quote(tensor)}"
            steps = [(tensor, "a tensor, not a variable")]
            repair = Watch(node, tensor, message="watch the tensor")
            yield _hazard(node, reason, steps, "Call `watch` on it inside the tape.", repair)


def _hazard(
    node: Node, reason: str, steps: list[tuple[Node, str]], advice: str, repair: Watch | None = None
) -> Hazard:
    return Hazard(
        node,
        f"This gradient is None, because {reason}.",
        confidence=Confidence.HIGH,
        trigger="any input",
        label="there is no path from the source to the target",
        evidence=steps,
        repair=repair,
        advice=advice,
    )
