from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts.traits import builds_graph
from gradlint.frameworks.conventions import CREATE_GRAPH, RETAIN_GRAPH
from gradlint.ir.nodes import literal
from gradlint.rulebook.losses import penalised_in
from gradlint.rulebook.repairs import SetKeyword


class DetachedPenalty(Rule):
    """A gradient penalty from `autograd.grad` without `create_graph=True`.

    ## Why it matters

    Without `create_graph` the gradient is a constant. The penalty shows up in the logged loss and
    trains nothing. A gradient that only steers an attack, weights another loss or is logged needs
    no graph, and is not reported.

    ## Example

    ```python
    import torch

    def gradient_penalty(critic, x):
        (slopes,) = torch.autograd.grad(critic(x).sum(), x)
        return (slopes.norm(dim=1) - 1).square().mean()
    ```

    Use instead:

    ```python
    import torch

    def gradient_penalty(critic, x):
        (slopes,) = torch.autograd.grad(critic(x).sum(), x, create_graph=True)
        return (slopes.norm(dim=1) - 1).square().mean()
    ```

    ## Fix

    The fix passes `create_graph=True`. It is unsafe, since it changes what is trained.
    """

    code = "GRD501"
    name = "detached-penalty"
    operations = (Op.GRAD,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if builds_graph(node) or node.has_unknown_arguments:
            return
        if loss := penalised_in(node, facts):
            # A graph that is made and not retained is freed before the loss can use it.
            freed = literal(node.options.retain_graph) is False
            retain = (SetKeyword(node, RETAIN_GRAPH, True),) if freed else ()
            yield Hazard(
                node,
                "This gradient is a constant, so the penalty made of it trains nothing.",
                confidence=Confidence.HIGH,
                trigger="any input",
                label="no graph is recorded for this gradient",
                evidence=[(loss, "it becomes a part of this loss")],
                repair=SetKeyword(
                    node, CREATE_GRAPH, True, message=f"pass {CREATE_GRAPH}=True", also=retain
                ),
                advice=f"Pass `{CREATE_GRAPH}=True`.",
            )
