from collections.abc import Iterator
from dataclasses import replace

from gradlint import Effect, Facts, FillGaps, Hazard, Message, Node, Op, Rule, Why


class NanMaskedTooLate(Rule):
    """Data that the code tests for NaN, and masks only after a non-linear operation.

    ## Why it matters

    Missing labels are often stored as NaN. A mask on the loss mends its value, but the backward
    pass of a square or a product multiplies by its operand, and 0 times NaN is NaN. Every weight
    then gets a NaN gradient from a loss that looks fine.

    Masking the data or the difference first is safe, and so is selecting the elements first.

    ## Example

    ```python
    import torch

    def observed_error(forecast, observed):
        miss = forecast - observed
        return torch.where(observed.isnan(), 0.0, miss**2).sum()
    ```

    Use instead:

    ```python
    import torch

    def observed_error(forecast, observed):
        miss = forecast - torch.where(torch.isnan(observed), 1, observed)
        return torch.where(observed.isnan(), 0.0, miss**2).sum()
    ```

    ## Fix

    The fix puts 1 in the gaps before the data are used. It is safe if the mask drops exactly the
    gaps, nothing else uses the masked values, and the filler cannot overflow.
    """

    code = "GRD203"
    name = "nan-masked-too-late"
    operations = (Op.IS_NAN, Op.IS_FINITE)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.late_mask(node)
        if found is None:
            return
        data, operation, mask, path, is_exact = found
        reads = [(it, at) for it in path for at, each in enumerate(it.inputs) if each is data]
        first, *others = (
            FillGaps(
                user,
                index,
                node,
                message="replace the NaNs before anything is computed from them",
                effect=Effect.DISCARDED,
                cost="" if is_exact else "it also hides a NaN that your mask keeps",
                path=path,
            )
            for user, index in {it.operand_syntax(at): (it, at) for it, at in reads}.values()
        )
        yield Hazard(
            mask,
            Message(f"{facts.quote(data)} holds a NaN", cause="the mask comes too late"),
            reasons=[Why.DATA_WITH_GAPS.at(node)],
            label="this mends the value and not the gradient",
            evidence=[(node, "the data have gaps"), (operation, "its slope is NaN there")],
            repair=replace(first, also=tuple(others)),
            advice="Replace the NaN before the data are used.",
            operation=operation,
        )
