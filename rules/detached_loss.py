from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule, Why


class DetachedLoss(Rule):
    """A loss that is rebuilt from plain numbers before `backward`.

    ## Why it matters

    `torch.tensor(...)`, `.item()` and NumPy copy a value and leave its history behind. `backward`
    then fails, and `requires_grad=True` silences the error by making the copy a new leaf. The loss
    goes through the motions and no weight gets a gradient from it. The same holds for a loss
    function that computes in NumPy, and wraps the result in a new tensor.

    ## Example

    ```python
    import torch

    def step(model, batches):
        losses = [model(batch).square().mean() for batch in batches]
        torch.tensor(losses, requires_grad=True).mean().backward()
    ```

    Use instead:

    ```python
    import torch

    def step(model, batches):
        losses = [model(batch).square().mean() for batch in batches]
        torch.stack(losses).mean().backward()
    ```

    ## Fix

    There is none. Keep the loss a tensor from the model to `backward`, and join several with
    `torch.stack`.
    """

    code = "GRD504"
    name = "detached-loss"
    operations = (Op.BACKWARD, Op.MEAN, Op.SUM, Op.REBUILD)
    needs = (Op.BACKWARD, Op.TO_ARRAY)
    supersedes = ("graph-cut",)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if node.op is not Op.BACKWARD:
            yield from _of_numpy(node, facts)
            return
        for copy, loss in facts.copied_terms(node.inputs[0]):
            yield Hazard(
                copy,
                "This copy has no history, so `backward` gives the model no gradient from it.",
                reasons=[Why.ON_EVERY_RUN.at(copy)],
                trigger="any input",
                label="the graph is cut here",
                evidence=[(loss, "this has a gradient"), (node, "it never gets back there")],
                advice="Keep it a tensor; join several with `stack`.",
            )


def _of_numpy(loss: Node, facts: Facts) -> Iterator[Hazard]:
    if found := facts.rebuilt_from(loss):
        tensor, array = found
        yield Hazard(
            tensor,
            "The loss that this function returns is made from this NumPy result, "
            "so it gives the model no gradient.",
            reasons=[Why.ON_EVERY_RUN.at(tensor), Why.TO_BE_TRAINED.at(loss)],
            trigger="any input",
            label="this tensor has no history",
            evidence=[(array, "the graph is cut here"), (loss, "the loss is made from it")],
            advice="Compute it with the framework's own functions.",
        )
