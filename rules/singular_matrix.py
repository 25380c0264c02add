from collections.abc import Iterator

from gradlint import Facts, Hazard, Message, Node, Op, Reason, Rule, Why, nearby, unwrap
from gradlint.ops import UNKNOWNS, VIEWS


class SingularMatrix(Rule):
    """A `cholesky`, `logdet` or `qr` of a Gram, covariance or kernel matrix with no jitter.

    ## Why it matters

    Such a matrix is positive semi-definite, and no more. Two points that are equal, or merely
    close, make a kernel matrix singular in floating point, and so do fewer samples than features a
    covariance. JAX and TensorFlow then return NaN, and PyTorch's `cholesky` raises.

    Anything that is added to the matrix counts as a jitter. The product of a triangular or a
    learned factor with itself is reported only with `--strict`.

    ## Example

    ```python
    import jax.numpy as jnp

    def prior_factor(x):
        return jnp.linalg.cholesky(jnp.exp(-((x[:, None] - x[None]) ** 2)))
    ```

    Use instead:

    ```python
    import jax.numpy as jnp

    def prior_factor(x):
        kernel = jnp.exp(-((x[:, None] - x[None]) ** 2))
        return jnp.linalg.cholesky(kernel + 1e-4 * jnp.eye(len(x)))
    ```

    ## Fix

    There is none: the right jitter depends on the scale of the matrix and on its dtype.
    """

    code = "GRD407"
    name = "singular-matrix"
    operations = (Op.FACTOR,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        products = nearby(node.inputs[0], lambda at: _factors(at, facts))
        found = next(filter(None, (_deficiency(each, facts) for each in products)), None)
        if found and facts.is_differentiated(node):
            matrix, trigger, reason = found
            yield Hazard(
                node,
                Message(trigger, cause="the matrix has no jitter", outcome="this fails"),
                reasons=[reason],
                label="this needs a matrix of full rank",
                evidence=[(matrix, "singular then")],
                advice="Add a small multiple of the identity.",
            )


def _factors(node: Node, facts: Facts) -> tuple[Node, ...]:
    if node.op is Op.MUL:
        return node.inputs
    return node.inputs[:1] if node.op in VIEWS or node.op is Op.DIV else ()


def _deficiency(matrix: Node, facts: Facts) -> tuple[Node, str, Reason] | None:
    if matrix.op is Op.EXP and _is_of_pairs(matrix, facts):
        reason = Why.CLOSE_POINTS.at(matrix)
        return matrix, "two points are equal or close", reason
    if matrix.op is not Op.MATMUL:
        return None
    left, right = (unwrap(each) for each in matrix.inputs)
    if not facts.same(left, right) or facts.same(*matrix.inputs):
        return None
    doubt = Why.TRIANGULAR.at(left) if left.op in (Op.PAD, Op.FACTOR) else None
    reason = Why.LOW_RANK.at(matrix)
    return (
        matrix,
        "its vectors are linearly dependent",
        doubt or facts.traits(left).learned or reason,
    )


def _is_of_pairs(kernel: Node, facts: Facts) -> bool:
    return any(
        (each.op is Op.DISTANCE and facts.same(*each.inputs))
        or (each.op is Op.SUB and facts.is_pairwise(*each.inputs))
        for each in nearby(kernel, lambda at: () if at.op in UNKNOWNS else at.inputs)
    )
