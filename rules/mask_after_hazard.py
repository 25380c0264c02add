from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule
from gradlint.ops import SINGULAR


class MaskAfterHazard(Rule):
    """A mask that removes the result of a singular operation after it has run.

    ## Why it matters

    Masking a result mends its value at best. The backward pass still sends a gradient of 0 through
    the infinite slope, and gets NaN.

    The rule covers `* mask`, `masked_fill`, `out[mask] = c`, `out[mask]`, `.at[mask].set`,
    `nan_to_num`, `nansum`, `multiply_no_nan` and the `where=` of a reduction. Selecting the
    elements before the operation is safe.

    ## Example

    ```python
    import torch

    def rate(events, seconds):
        return (events / seconds).masked_fill(seconds == 0, 0)
    ```

    Use instead:

    ```python
    import torch

    def rate(events, seconds):
        is_zero = seconds == 0
        return (events / torch.where(is_zero, 1, seconds)).masked_fill(is_zero, 0)
    ```

    ## Fix

    The fix guards the operand with the same mask. One that may not fit the operand's shape, such
    as an index, gives way to the operand's own test. That is safe only if the two tests agree.
    Under a product with a mask the filler is written as a clamp, which lets a NaN through as the
    product did.
    """

    code = "GRD202"
    name = "mask-after-hazard"
    operations = (Op.FILL, Op.MUL, Op.INDEX, Op.NAN_TO_NUM, Op.MULTIPLY_NO_NAN)
    needs = SINGULAR
    supersedes = ("GRD1", "GRD2", "GRD3", "GRD4")

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        label = "this comes too late for the gradient"
        return facts.hidden_by(node, where="where it is masked out", label=label)
