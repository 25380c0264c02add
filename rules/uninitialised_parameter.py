from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Reason, Rule, Why, unwrap


class UninitialisedParameter(Rule):
    """A `Parameter` of `torch.empty` or `torch.Tensor(size)` that nothing fills.

    ## Why it matters

    It holds whatever was in that memory: often zeros in a small test, and NaN or 1e38 in a real
    run. The failure comes and goes with the allocator.

    Passing the attribute to any initialiser in the file is a fill. It is reported only with
    `--strict` if the class has a base other than `nn.Module`, or if the file loads a checkpoint or
    loops over its parameters.

    ## Example

    ```python
    import torch
    from torch import nn

    class Shift(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.bias = nn.Parameter(torch.empty(width))
    ```

    Use instead:

    ```python
    import torch
    from torch import nn

    class Shift(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.bias = nn.Parameter(torch.zeros(width))
    ```

    ## Fix

    There is none: the right initial value depends on the layer.
    """

    code = "GRD508"
    name = "uninitialised-parameter"
    operations = (Op.WEIGHT,)
    needs = (Op.PARAMETER,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        memory = unwrap(node.inputs[0])
        if not memory.options.uninitialised or len(facts.users(memory)) > 1:
            return
        attribute = _attribute(node, facts)
        if not attribute or facts.users(node)[1:] or not _has_elements(memory, facts):
            return
        yield Hazard(
            node,
            f"Nothing fills `{attribute}`, so it starts as whatever its memory held.",
            reasons=[
                _loaded(facts) or facts.filling(node, attribute),
                Why.TO_BE_TRAINED.at(node),
            ],
            trigger="the memory holds a NaN or a large number",
            label="this is never initialised",
            advice="Give it initial values.",
        )


def _loaded(facts: Facts) -> Reason | None:
    for each in facts.graph.stored:
        if each.op is Op.DETACH and unwrap(each.inputs[0]).options.uninitialised:
            return Why.MAY_BE_FILLED.at(each)
    return None


def _attribute(weight: Node, facts: Facts) -> str | None:
    """Return a parameter's name, also if it is one side of `... if bias else None`."""
    holders = (weight, *(each for each in facts.users(weight) if each.op is Op.MERGE))
    return next(filter(None, map(facts.graph.stored.get, holders)), None)


def _has_elements(memory: Node, facts: Facts) -> bool:
    """`Tensor(x)` copies `x` unless that is a length, and `empty(0)` is a placeholder."""
    if memory.op is Op.FIXED:
        return 0 not in (each.value for each in (memory.made_from or {}).values())
    length = memory.inputs[0]
    sizes = (it for each in facts.graph.nodes for it in (each.made_from or {}).values())
    return length.value != 0 and (facts.traits(length).dtype == "int" or length in sizes)
