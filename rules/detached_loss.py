from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts.flow import walk
from gradlint.facts.traits import data_inputs
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import REDUCTIONS, ops
from gradlint.ir.nodes import Kind

_CUTS = ops("rebuild to_number to_array")
_CONVERSIONS = _CUTS | ops("detach identity cast reshape join weight merge")
_LINEAR = ops("add sum mean neg identity cast reshape join weight merge")


class DetachedLoss(Rule):
    """A loss that is rebuilt from plain numbers before `backward`.

    ## Why it matters

    `torch.tensor(...)`, `.item()` and NumPy copy a value and leave its history behind. `backward`
    then fails, and `requires_grad=True` silences the error by making the copy a new leaf. The loss
    goes through the motions and no weight gets a gradient from it.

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
    operations = (Op.BACKWARD,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        for term in walk(node.inputs[0], lambda each: _terms(each, facts)):
            if (
                term.op in _CUTS
                and (loss := _copied_loss(term, facts))
                and not _is_probed(term, facts)
            ):
                yield Hazard(
                    term,
                    "This copy has no history, so `backward` gives the model no gradient from it.",
                    confidence=Confidence.HIGH,
                    trigger="any input",
                    label="the graph is cut here",
                    evidence=[(loss, "this has a gradient"), (node, "it never gets back there")],
                    advice="Keep it a tensor; join several with `stack`.",
                )


def _terms(node: Node, facts: Facts) -> tuple[Node, ...]:
    """Return what a loss is a plain or weighted sum of."""
    if node.op in (Op.MUL, Op.DIV):
        scaled = node.inputs[:1] if node.op is Op.DIV else node.inputs
        varying = [each for each in node.inputs if facts.traits(each).kind is Kind.TENSOR]
        return tuple(each for each in scaled if varying == [each])
    return node.inputs if node.op in _LINEAR else ()


def _copied_loss(cut: Node, facts: Facts) -> Node | None:
    """Return the tensor with a gradient whose value a copy holds."""

    def earlier(node: Node) -> tuple[Node, ...]:
        if node.op in _CONVERSIONS or facts.traits(node).kind <= Kind.ARRAY:
            return data_inputs(node) if node.op is not Op.SIZE else ()
        return ()

    path = list(walk(cut, earlier, 40))
    was_tensor = any(each.options.of_tensor for each in path)
    for node in path:
        traits = facts.traits(node)
        is_computed = node.op in REDUCTIONS or (
            node.op is Op.CALL and (was_tensor or _is_named_loss(node))
        )
        if (
            is_computed
            and traits.has_gradient
            and (traits.kind >= Kind.ARRAY_LIKE or node.op is Op.CALL)
        ):
            return node
    return None


def _is_named_loss(node: Node) -> bool:
    return any(conventions.mentions(name, conventions.LOSSES) for name in (node.name, node.label))


def _is_probed(copy: Node, facts: Facts) -> bool:
    """Whether the copy is a leaf on purpose, whose own gradient is read."""
    leaves = walk(
        copy, lambda each: (user for user in facts.users(each) if user.op is Op.WEIGHT), 4
    )
    read = (user.label for leaf in leaves for user in facts.users(leaf))
    return conventions.GRADIENT_ATTRIBUTE in read
