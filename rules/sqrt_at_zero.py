from collections.abc import Iterator

from gradlint import Facts, Family, Hazard, Node, Rule
from gradlint.ops import singular_operations


class SqrtAtZero(Rule):
    """A square root of a value that reaches 0, or rounds below it.

    ## Why it matters

    The slope of a square root is infinite at 0. A sum of squares is exactly 0 at a zero vector or
    at two equal points, and its own slope is 0 there, so the chain rule multiplies infinity by 0.
    The value is right and the gradient is NaN.

    The rule covers `sqrt`, `rsqrt` and `** 0.5` of a sum of squares, a variance, a value clamped
    at 0, and a difference of squares such as `1 - c * c`. With `--strict` it also reports the root
    of a value that nothing is known of.

    ## Example

    ```python
    import tensorflow as tf

    def penalty(slopes):
        length = tf.sqrt(tf.reduce_sum(tf.square(slopes), axis=1))
        return tf.reduce_mean((length - 1) ** 2)
    ```

    Use instead:

    ```python
    import tensorflow as tf

    def penalty(slopes):
        length = tf.sqrt(tf.reduce_sum(tf.square(slopes), axis=1) + 1e-12)
        return tf.reduce_mean((length - 1) ** 2)
    ```

    ## Fix

    The length of a gradient that is only compared with a constant, as in this penalty, gets
    `epsilon` inside. Any other root keeps its value, and gets a gradient of 0 at 0: by the
    project's own guarded root, by `abs` or PyTorch's `vector_norm`, or by a small helper with the
    double `where`.

    The fix is unsafe where the operand can be negative, or where later code divides by the root
    and no finite quotient is right.
    """

    code = "GRD101"
    name = "sqrt-at-zero"
    operations = singular_operations(Family.ROOT)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if found := facts.exposure(node, Family.ROOT):
            yield facts.describe(
                found,
                label="the slope of a square root is infinite at 0",
                advice="Add an epsilon inside the root.",
            )
