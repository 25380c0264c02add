from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Rule, Why
from gradlint.ops import ROOTS


class GraphCut(Rule):
    """A `round`, `argmax`, integer cast, `float()` or NumPy call on the only path to a loss term.

    ## Why it matters

    None of these passes a gradient. If the loss has another term, nothing raises: this one shows
    in the logs, and trains nothing.

    A `detach`, a straight-through estimator, a target and a pseudo-label cut the graph on purpose,
    and are not reported.

    ## Example

    ```python
    import torch.nn.functional as F

    def step(model, images, grades):
        logits = model(images)
        distance = (logits.argmax(dim=1) - grades).abs().float().mean()
        (F.cross_entropy(logits, grades) + distance).backward()
    ```

    Use instead:

    ```python
    import torch
    import torch.nn.functional as F

    def step(model, images, grades):
        logits = model(images)
        expected = (logits.softmax(dim=1) * torch.arange(logits.shape[1])).sum(dim=1)
        (F.cross_entropy(logits, grades) + (expected - grades).abs().mean()).backward()
    ```

    ## Fix

    There is none. Use a smooth stand-in, such as the expectation under a softmax, and keep the
    term a tensor.
    """

    code = "GRD505"
    name = "graph-cut"
    operations = ROOTS

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        for cut, source in facts.cuts_before(node):
            yield Hazard(
                cut,
                f"No gradient passes this, so {facts.quote(source)} learns nothing from its term.",
                reasons=[Why.ON_EVERY_RUN.at(cut)],
                trigger="any input",
                label="the graph is cut here",
                evidence=[(source, "this has a gradient"), (node, "it never gets back there")],
                advice="Use a smooth stand-in, and keep it a tensor.",
            )
