from collections.abc import Iterator

from gradlint import Clip, Facts, Hazard, Message, Node, Op, Reason, Role, Rule, Why, nearby, unwrap
from gradlint.ops import CLAMPS, COPIES, ELEMENTWISE, SELECTIONS, VIEWS

_LIMIT = 20
_PARTS = COPIES | {Op.INDEX, Op.MERGE}


class UnclampedRatio(Rule):
    """An `exp` of a difference of log-probabilities that is clipped or masked only afterwards.

    ## Why it matters

    Nothing trains the log-probabilities of padding, so the old and the new ones drift apart until
    their ratio overflows. A clip or a mask on the ratio sends back a gradient of 0, which `exp`
    multiplies by infinity.

    It takes a difference of 11 in float16, and of 88 in float32 and bfloat16. In those two, a ratio
    that is clipped and never masked is reported only with `--strict`.

    ## Example

    ```python
    import torch

    def surrogate(logp, old_logp, mask):
        ratio = torch.exp(logp - old_logp)
        return (ratio.clamp(0.8, 1.2) * mask).sum()
    ```

    Use instead:

    ```python
    import torch

    def surrogate(logp, old_logp, mask):
        ratio = torch.exp((logp - old_logp).clamp(-20, 20))
        return (ratio.clamp(0.8, 1.2) * mask).sum()
    ```

    ## Fix

    The fix clips the difference to 20 either way, or 10 in float16. It is unsafe: a larger one
    changes, and gets no gradient.
    """

    code = "GRD406"
    name = "unclamped-ratio"
    operations = (Op.EXP,)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        difference = unwrap(node.inputs[0])
        if difference.op is not Op.SUB or not facts.is_differentiated(node):
            return
        are_logs = all(_is_log_probability(each, facts) for each in difference.inputs)
        largest = facts.float_format(node).largest_exponent
        if (
            not are_logs
            or facts.same(*difference.inputs)
            or facts.operand(node).range.high < largest
        ):
            return
        later = nearby(
            node, lambda at: (it for it in facts.users(at) if it.op in ELEMENTWISE | VIEWS)
        )
        guard = next((each for each in later if each.op in CLAMPS or _masks(each, facts)), None)
        if guard is None:
            return
        yield Hazard(
            node,
            Message(
                f"{facts.quote(node, 0)} is above {largest}", cause="the guard comes after `exp`"
            ),
            reasons=[_reason(node, later, facts)],
            label="this overflows first",
            evidence=[(guard, "this guard is too late"), *facts.precision_of(node)],
            repair=Clip(
                node,
                min(_LIMIT, largest - 1),
                message="limit the difference before `exp`",
                cost="a difference beyond that limit is cut down to it, and gets no gradient there",
            ),
            advice="Clip the difference before `exp`.",
        )


def _reason(ratio: Node, later: list[Node], facts: Facts) -> Reason:
    if facts.float_format(ratio).floor:
        return Why.HALF_RATIO.at(ratio)
    mask = next((each for each in later if _masks(each, facts)), None)
    return Why.PADDED_RATIO.at(mask) if mask else Why.CLOSE_POLICIES.at(ratio)


def _is_log_probability(value: Node, facts: Facts) -> bool:
    sources = nearby(value, lambda at: at.inputs if at.op in _PARTS else ())
    return any(
        each.op is Op.LOG_SOFTMAX or facts.guess(each, Role.LOG_PROBABILITY) for each in sources
    )


def _masks(node: Node, facts: Facts) -> bool:
    if node.op in SELECTIONS:
        return any(facts.traits(each).is_constant for each in node.inputs[1:])
    return node.op is Op.MUL and any(facts.traits(each).is_mask for each in node.inputs)
