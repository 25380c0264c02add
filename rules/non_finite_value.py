from gradlint import Rule


class NonFiniteValue(Rule):
    """A harmful NaN or infinity that a run showed, and that no other rule describes.

    ## Why it matters

    Only [`gradlint run`](running.md) reports it, at the operation that made the value out of finite
    ones. It is harmful because it reached a loss that was differentiated, a gradient or a weight.

    Where a step cannot be run again, or does not fail again, the finding is at the step. It then
    says that the operation is unknown.

    ## Example

    ```python
    import torch

    weight = torch.ones(1, dtype=torch.float16, requires_grad=True)
    error = weight * 300
    error.square().backward()  # 90,000 is more than float16 holds.
    ```

    ## Fix

    There is none. The report gives the operands: keep them in the operation's domain.
    """

    code = "GRD601"
    name = "non-finite-value"
