from gradlint import Rule


class NonFiniteData(Rule):
    """Data that held a NaN or an infinity when it entered the framework.

    ## Why it matters

    One missing field makes the loss of its batch NaN, and the next update does the same to every
    weight. Only [`gradlint run`](running.md) reports it, with the input, the batch and the index.
    A value that is dropped before it reaches a loss or a gradient is not reported.

    ## Example

    ```python
    import numpy as np
    import torch

    table = np.genfromtxt(["1.5,2", "3,"], delimiter=",")  # The empty field becomes NaN.
    model = torch.nn.Linear(2, 1, dtype=torch.float64)
    model(torch.from_numpy(table)).mean().backward()
    ```

    ## Fix

    There is none. Drop those rows, or fill the gaps, where the data is read.
    """

    code = "GRD602"
    name = "non-finite-data"
