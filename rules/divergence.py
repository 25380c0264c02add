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

    prices = torch.tensor([[120_000.0], [340_000.0]])  # Nobody scaled them.
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-8)
    for _ in range(100):
        optimizer.zero_grad()
        (model(prices) - 2 * prices).square().mean().backward()
        optimizer.step()
    ```

    ## Fix

    There is none. Lower the learning rate, clip the gradients, or scale the inputs and targets.
    """

    code = "GRD603"
    name = "divergence"
