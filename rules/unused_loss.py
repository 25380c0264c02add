from collections.abc import Iterator

from gradlint import Facts, Hazard, Node, Op, Rule, Why
from gradlint.ops import ROOTS


class UnusedLoss(Rule):
    """A loss term that never reaches the value that is differentiated.

    ## Why it matters

    The code adds a term to the loss, and then differentiates the loss without it. The total shows
    in the logs, and the term trains nothing. The same goes for a loss that is handed to an
    `autograd.Function` whose result is dropped: its backward pass never runs.

    So does a weighted loss that is computed and never read, while the plain one is returned.

    A plain sum that is logged may be meant for that alone, and is reported only with `--strict`.

    ## Example

    ```python
    def step(model, x, y):
        prediction = model(x)
        fit = (prediction - y).square().mean()
        total = fit + 0.1 * prediction.abs().mean()
        fit.backward()
        return total.item()
    ```

    Use instead:

    ```python
    def step(model, x, y):
        prediction = model(x)
        fit = (prediction - y).square().mean()
        total = fit + 0.1 * prediction.abs().mean()
        total.backward()
        return total.item()
    ```

    ## Fix

    There is none. Differentiate the total, or use the function's result.
    """

    code = "GRD506"
    name = "unused-loss"
    operations = ROOTS | {Op.DROP, Op.MEAN, Op.SUM}
    needs = ROOTS | {Op.DROP, Op.MEAN}

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        trained = Why.TO_BE_TRAINED.at(node)
        if node.op in (Op.MEAN, Op.SUM):
            for dropped in facts.dropped_beside(node):
                yield Hazard(
                    dropped,
                    f"Nothing uses {facts.quote(dropped)}, so the loss is trained without it.",
                    reasons=[Why.NEVER_READ.at(dropped), trained],
                    trigger="any input",
                    label="this is computed and dropped",
                    evidence=[(node, "the loss is made without it")],
                    advice="Use it in the loss, or delete it.",
                )
            return
        if node.op is Op.DROP:
            call = node.inputs[0]
            for loss in [each for each in call.inputs if facts.is_loss(each)][:1]:
                yield Hazard(
                    call,
                    f"This result is dropped, so {facts.quote(loss)} is never differentiated.",
                    reasons=[Why.ON_EVERY_RUN.at(call), trained],
                    trigger="any input",
                    label="its backward pass never runs",
                    advice="Go on with the result.",
                )
            return
        for total, term, is_weighted in facts.omissions(node):
            is_meant = is_weighted or not facts.users(total)
            why = Why.ADDED_TERM if is_meant else Why.FOR_THE_LOGS
            yield Hazard(
                total,
                f"This sum is not differentiated, so {facts.quote(term)} trains nothing.",
                reasons=[why.at(total), trained],
                trigger="any input",
                label="no gradient starts from this",
                evidence=[(node, "only the other term is differentiated")],
                advice="Differentiate the sum.",
            )
