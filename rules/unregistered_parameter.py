from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint import Facts, Hazard, Node, Op, Replace, Rule, Why, nearby
from gradlint.ops import ELEMENTWISE, VIEWS

if TYPE_CHECKING:
    from libcst import BaseExpression

# These give the parameter itself back, if it is float32 and on the CPU as a new one is.
_MAY_RETURN_SELF = ("float", "cpu", "contiguous")


class UnregisteredParameter(Rule):
    """A parameter that is moved, reshaped or scaled after it is made, or kept in a plain list.

    ## Why it matters

    A layer registers the attributes that are parameters, and the result of `.to(device)` or
    `* 0.02` is a plain tensor. The optimizer never sees it, and the checkpoint leaves it out.
    Nothing raises, and with `.to(device)` all works until the device is a GPU. PyTorch does not
    look into a plain list either, so the parameters and layers in one are never trained.

    ## Example

    ```python
    import torch
    from torch import nn

    class Positions(nn.Module):
        def __init__(self, length):
            super().__init__()
            self.table = nn.Parameter(torch.randn(length)) * 0.02
    ```

    Use instead:

    ```python
    import torch
    from torch import nn

    class Positions(nn.Module):
        def __init__(self, length):
            super().__init__()
            self.table = nn.Parameter(torch.randn(length) * 0.02)
    ```

    ## Fix

    The fix makes the parameter last. It is unsafe, since it changes what is trained and saved.
    A list has no fix: use a `ModuleList` or a `ParameterList`.
    """

    code = "GRD507"
    name = "unregistered-parameter"
    operations = (Op.WEIGHT,)
    needs = (Op.PARAMETER,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if attribute := facts.graph.listed.get(node):
            yield Hazard(
                node,
                f"`{attribute}` is a plain list, so no optimizer will train what it holds.",
                reasons=[facts.holding(node, attribute), Why.TO_BE_TRAINED.at(node)],
                trigger="any input",
                label="`parameters()` leaves this out",
                advice="Use a `ModuleList` or a `ParameterList`.",
            )
        if node.inputs[0].op is not Op.PARAMETER or node.name or node in facts.graph.stored:
            return
        steps = nearby(
            node, lambda at: (it for it in facts.users(at) if it.op in ELEMENTWISE | VIEWS)
        )
        stored = next((each for each in steps if each in facts.graph.stored), None)
        changes = [each for each in steps[1:] if not _may_return_self(each)]
        if not stored or not changes or any(it.in_place or it.op is Op.MERGE for it in steps):
            return
        if any(each.op is Op.PARAMETER for each in steps):
            return
        wrapped, cost = (
            _made_last(stored, node, facts),
            "the tensor is then trained, and saved in checkpoints",
        )
        yield Hazard(
            stored,
            f"`{facts.graph.stored[stored]}` is a plain tensor, so no optimizer will train it.",
            reasons=[
                Why.ON_EVERY_RUN.at(changes[0]),
                Why.TO_BE_TRAINED.at(node),
            ],
            trigger="any input",
            label="this is no longer the parameter",
            evidence=[(node, "nothing keeps this")],
            repair=Replace(
                stored, wrapped, message="wrap the finished tensor in `Parameter`", cost=cost
            )
            if wrapped
            else None,
            advice="Make the parameter last.",
        )


def _may_return_self(step: Node) -> bool:
    dtype = step.options.dtype
    is_plain_cast = step.op is Op.CAST and dtype is not None and dtype.value in ("float32", "cpu")
    return is_plain_cast or step.label in _MAY_RETURN_SELF


def _made_last(stored: Node, weight: Node, facts: Facts) -> "BaseExpression | None":
    """Turn `f(Parameter(data))` into `Parameter(f(data))`."""
    import libcst as cst  # slow to import
    from libcst import matchers

    whole, call = facts.code(stored), facts.code(weight)
    if whole is None or not isinstance(call, cst.Call) or not call.args:
        return None
    data = call.args[0].value
    is_primary = isinstance(data, cst.Call | cst.Name | cst.Attribute | cst.Subscript) or data.lpar
    inner = (
        data if is_primary else data.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    )
    found = [each for each in matchers.findall(whole, matchers.Call()) if each.deep_equals(call)]
    if len(found) != 1:
        return None
    return call.with_deep_changes(call.args[0], value=whole.deep_replace(found[0], inner))
