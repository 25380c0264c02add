from gradlint import Rule


class UntrainedParameter(Rule):
    """A parameter that a whole run never trained, though the script neither froze nor wrote it.

    ## Why it matters

    Nothing raises, and the loss falls, while a part of the model keeps its random values. Only
    [`gradlint run`](running.md) reports it, in PyTorch and TensorFlow, after at least three steps.
    Either the gradient was None or exactly 0 in every step, or no optimizer ever applied it.
    Parameters with one cause share a finding.

    It is silent on a parameter that the script changes itself, as it does a moving average; on one
    that no optimizer has and that gets no gradient or is in `eval()` mode; on an unused part of a
    library's model; and on a bias that cancels out.

    ## Example

    ```python
    import torch

    model = torch.nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    head = torch.nn.Linear(8, 1)  # It is made after the optimizer, which never gets it.
    for _ in range(10):
        optimizer.zero_grad()
        head(model(torch.rand(8))).square().backward()
        optimizer.step()
    ```

    ## Fix

    There is none. If it is meant, freeze the parameter, or write
    `# gradlint: ignore[untrained-parameter]` where it is made.
    """

    code = "GRD604"
    name = "untrained-parameter"
