from gradlint import Rule


class Divergence(Rule):
    """A loss or gradient that rose by orders of magnitude, and then overflowed.

    ## Why it matters

    The line that overflows first is not to blame, and an epsilon will not help. Each update
    overshoots by more than the last. Only [`gradlint run`](running.md) reports it, where the
    gradient is taken, if the values had grown to a thousand times their first size and no other
    rule applies.

    ## Example

    ```python
    import torch

    model = torch.nn.Linear(6, 1)  # Its inputs are prices, of the order of 100,000.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    ```

    ## Fix

    There is none. Lower the learning rate, clip the gradients, or scale the inputs and targets.
    """

    code = "GRD603"
    name = "divergence"
