from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule, SetKeyword, Why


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
        if node.builds_graph or node.has_unknown_arguments:
            return
        if loss := facts.penalised_in(node):
            # A graph that is made and not retained is freed before the loss can use it.
            retain = node.options.retain_graph
            is_freed = retain is not None and retain.value is False
            yield Hazard(
                node,
                "This gradient is a constant, so the penalty made of it trains nothing.",
                reasons=[Why.ON_EVERY_RUN.at(node)],
                trigger="any input",
                label="no graph is recorded for this gradient",
                evidence=[(loss, "it becomes a part of this loss")],
                repair=SetKeyword(
                    node,
                    "create_graph",
                    True,
                    message="pass create_graph=True",
                    cost="this term then affects the weights, so training goes differently",
                    also=(SetKeyword(node, "retain_graph", True),) if is_freed else (),
                ),
                advice="Pass `create_graph=True`.",
            )
