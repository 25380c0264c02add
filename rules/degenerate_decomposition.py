from collections.abc import Iterator

from gradlint import Facts, Hazard, Message, Node, Op, Rule, Why


class DegenerateDecomposition(Rule):
    """A gradient through the vectors of `svd` or `eigh`, which fails at repeated values.

    ## Why it matters

    The derivative of an eigenvector divides by the gaps between eigenvalues. The identity, a zero
    matrix and any covariance of symmetric data have a gap of 0. The values alone are safe, and
    TensorFlow guards the division. Most matrices have distinct values, so this rule reports only
    with `--strict`.

    ## Example

    ```python
    import torch

    def spread(covariance):
        values, vectors = torch.linalg.eigh(covariance)
        return vectors[:, -1] * values[-1]
    ```

    Use instead:

    ```python
    import torch

    def spread(covariance):
        values, vectors = torch.linalg.eigh(covariance)
        return vectors[:, -1].detach() * values[-1]
    ```

    ## Fix

    There is none. Stop the gradient of the vectors, or perturb the matrix to part its values.
    """

    code = "GRD404"
    name = "degenerate-decomposition"
    operations = (Op.DECOMPOSITION,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        is_exposed = facts.is_differentiated(node) and facts.breakage(node)
        if is_exposed and not facts.traits(node.inputs[0]).is_noisy:
            yield Hazard(
                node,
                Message(
                    f"{facts.quote(node, 0)} has a repeated value, as the identity does",
                    outcome="the gradient of the vectors is NaN",
                ),
                reasons=[Why.DISTINCT_VALUES.at(node)],
                label="the backward pass divides by the gaps between values",
                advice="Stop their gradient, or perturb the matrix.",
            )
