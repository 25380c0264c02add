from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule
from gradlint.ops import SINGULAR


class SingleWhere(Rule):
    """A `where` whose discarded side divides, or takes a log, root, power or exponential.

    ## Why it matters

    `where` computes both sides and then chooses. In the backward pass the discarded side gets a
    gradient of 0, which is multiplied by its own infinite slope. The value is right and the
    gradient is NaN.

    The rule covers `where`, `select` and `switch`, with the operation any number of statements or
    calls earlier, and an inner `where` that guards the wrong side or fills with the singular value.
    TensorFlow's `sqrt`, `rsqrt` and `reciprocal` fail only under XLA, and the message says so.
    `if`, `lax.cond`, `tf.cond` and `jnp.piecewise` are lazy, and are not reported.

    ## Example

    ```python
    import jax.numpy as jnp

    def log_or_zero(x):
        return jnp.where(x > 0, jnp.log(x), 0.0)
    ```

    Use instead:

    ```python
    import jax.numpy as jnp

    def log_or_zero(x):
        positive = x > 0
        return jnp.where(positive, jnp.log(jnp.where(positive, x, 1)), 0.0)
    ```

    ## Fix

    The fix is the double `where`, on the tensor that the mask tests where it can be. It needs the
    path to the mask to be elementwise and used by nothing else, and the condition to be at hand
    before the operation. Without the mask, the operand is guarded by its own test. The fix is
    unsafe if its filler can overflow further on, or if it changes an element that is kept.
    """

    code = "GRD201"
    name = "single-where"
    operations = (Op.WHERE,)
    needs = SINGULAR
    supersedes = ("GRD1", "GRD2", "GRD3", "GRD4")

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        label = "both sides are computed and differentiated"
        return facts.hidden_by(node, where="where it is not selected", label=label)
