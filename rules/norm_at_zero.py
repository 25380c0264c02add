from collections.abc import Iterator

from gradlint import (
    Facts,
    Family,
    Hazard,
    Node,
    Reason,
    Rule,
    Why,
)
from gradlint.ops import singular_operations


class NormAtZero(Rule):
    '''A norm, standard deviation or distance whose gradient is NaN at 0 in this framework.

    ## Why it matters

    A norm is a square root in disguise. PyTorch defines its gradient at 0 to be 0; JAX and
    `keras.ops` do not, so the loss turns NaN just when a prediction becomes perfect.

    | Operation | NaN at 0 in |
    |---|---|
    | Euclidean norm | JAX, `keras.ops`, TensorFlow before 2.22 |
    | Other norms, but for orders 1 and infinity | JAX, `keras.ops`, TensorFlow |
    | `std` of constant data | JAX, `keras.ops`, TensorFlow |
    | `hypot` | PyTorch, `keras.ops`, TensorFlow before 2.22 |
    | `keras.ops.cdist`; a cosine or a normalisation whose epsilon is 0 | always |
    | The second derivative of a norm, `std`, `normalize` or a cosine | PyTorch too |

    Set `target-versions = {tensorflow = "2.22"}` if you need no older TensorFlow. A division by
    `tf.norm(v) + eps` is not reported, though it is NaN under XLA before 2.22. The norm of a
    learned weight is reported only with `--strict`.

    ## Example

    ```python
    import jax.numpy as jnp

    def distance(a, b):
        return jnp.linalg.norm(a - b, axis=-1)
    ```

    Use instead:

    ```python
    import jax.numpy as jnp


    def _safe_norm(x, axis=None, keepdims=False):
        """The norm, with a gradient of 0 at 0."""
        nonzero = jnp.linalg.norm(x, axis=axis, keepdims=True) != 0
        x = jnp.where(nonzero, x, 1)
        length = jnp.linalg.norm(x, axis=axis, keepdims=keepdims)
        return jnp.where(jnp.reshape(nonzero, length.shape), length, 0)

    def distance(a, b):
        return _safe_norm(a - b, axis=-1)
    ```

    ## Fix

    A helper makes the same call on an input that is kept off 0, and gives 0 there. Passing an
    epsilon to a cosine is unsafe.

    `--fix-style epsilon` writes a Euclidean norm as a root with `epsilon` inside. Those squares
    overflow where `hypot` does not: from about 1e19 in float32, and 180 in float16.
    '''

    code = "GRD102"
    name = "norm-at-zero"
    operations = singular_operations(Family.NORM)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.NORM)
        # Dividing by it fails in every version, which zero-denominator reports.
        if found and not (found.breakage.fixed_in and facts.only_divides(node)):
            yield facts.describe(
                found,
                label=f"the {found.singularity.title} has no slope at 0",
                advice="Keep the operand off 0 with an inner `where`.",
                reason=_spectral(node),
            )


def _spectral(norm: Node) -> Reason | None:
    """Return why a 2-norm is a matrix's, whose gradient at 0 is finite."""
    options = norm.options
    is_of_matrix = options.matrix and options.axis and options.axis.inputs
    is_spectral = is_of_matrix and options.ord and options.ord.value == 2
    return Why.SINGULAR_VALUE.at(norm) if is_spectral else None
