from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule, Watch, Why, unwrap
from gradlint.ops import SIGNS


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
            if unwrap(node.inputs[0], SIGNS | {Op.SUM, Op.MEAN}).op is Op.REPLICA_OUTPUT:
                cause = f"{facts.quote(node, 0)} joins the replicas' outputs"
                yield _hazard(node, cause, [], "Differentiate the inner model's own output.")
        elif target := facts.unrecorded_target(node):
            cause = f"{facts.quote(node, 0)} is computed outside the tape"
            steps = [(target, "the tape is not recording here")]
            yield _hazard(node, cause, steps, "Move it into the `with` block.")
        elif tensor := facts.unwatched_source(node):
            cause = f"the tape does not watch {facts.quote(tensor)}"
            steps = [(tensor, "a tensor, not a variable")]
            repair = Watch(
                node,
                tensor,
                message="watch the tensor",
                cost="this term then affects the weights, so training goes differently",
            )
            yield _hazard(node, cause, steps, "Call `watch` on it inside the tape.", repair)


def _hazard(
    node: Node, cause: str, steps: list[tuple[Node, str]], advice: str, repair: Watch | None = None
) -> Hazard:
    return Hazard(
        node,
        f"This gradient is None, because {cause}.",
        reasons=[Why.ON_EVERY_RUN.at(node)],
        trigger="any input",
        label="there is no path from the source to the target",
        evidence=steps,
        repair=repair,
        advice=advice,
    )
