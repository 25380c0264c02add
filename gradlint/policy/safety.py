"""The one place where a fix becomes safe or unsafe: from its effect, and the code around it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.aftermath import quotients, uses
from gradlint.analysis.aftermath.twins import twins_of
from gradlint.analysis.search import nearby
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.values.solver import Condition
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import Op
from gradlint.rulebook import phrases
from gradlint.rulebook.guards import guard, may_be_half
from gradlint.rulebook.repairs import Effect, FillGaps, GuardByMask, GuardByTest, Repair, Rewrite

View = tuple[Node, Analysis]
"""An operation, as its own function or one of the callers computes it."""
Costs = Iterator[str]
_GUARDS = (Effect.ZERO_SLOPE, Effect.UNIT_DIVISOR, Effect.ZERO_TERM, Effect.DISCARDED)


def cost_of(parts: Sequence[Repair], facts: Analysis, callers: Sequence[View] = ()) -> str | None:
    """Return what a fix may change that was right, or None if it is safe.

    An empty cost is unsafe too: the rule neither vouches for its repair nor says what it changes.
    """
    cost = _own_cost(parts, facts, callers)
    return next(_leaves_twin(parts, facts), None) if cost is None else cost


def _leaves_twin(parts: Sequence[Repair], facts: Analysis) -> Costs:
    """A guard is no use if the same value breaks an operation that gets no safe one."""
    guarded = {each.node for each in parts}
    for part in parts:
        singularity = facts.singularity(part.node) if part.effect in _GUARDS else None
        for twin in twins_of(singularity, facts) if singularity else ():
            if twin.node not in guarded and not _has_safe_guard(twin, facts):
                yield f"the same value still breaks {phrases.quote(twin.node, twin.node.syntax)}"


def _has_safe_guard(singularity: Singularity, facts: Analysis) -> bool:
    repair = guard(singularity, facts)
    return repair is not None and _own_cost([repair], facts, ()) is None


def _own_cost(parts: Sequence[Repair], facts: Analysis, callers: Sequence[View]) -> str | None:
    for part in parts:
        if part.cost or part.effect is Effect.OTHER:
            if part.cost or not part.safe:
                return part.cost
            continue
        views = [(it, there) for it, there in callers if it.syntax is part.node.syntax]
        for node, seen in ((part.node, facts), *views):
            for cost in _COSTS[part.effect](part, node, seen, parts):
                return cost
        if need := _needs_tensor(part, facts):
            return need
    return None


def _needs_tensor(part: Repair, facts: Analysis) -> str | None:
    node = part.node
    index = getattr(part, "index", 0)
    framework = facts.framework(getattr(part, "mask", node)) or node.frame.module.framework
    operand = node.inputs[index]
    if uses.is_surely_tensor(operand, facts) or (node.framework and not index):
        return None
    if isinstance(part, Rewrite):  # its operands are those of a framework's `exp` or `softmax`
        return None
    if isinstance(part, GuardByMask) and uses.decides_alone(operand, part.condition):
        return None
    is_converted = isinstance(part, GuardByMask) and framework and "like" in framework.templates
    takes_numbers = framework and (framework.has_weak_scalars or is_converted)
    if takes_numbers and facts.traits(operand).kind is not Kind.ARRAY:
        return None
    return f"it needs {phrases.operand(node, index)} to be a tensor"


def _reads_nan(node: Node, facts: Analysis) -> Costs:
    if uses.nan_reader(node, facts):
        yield "later code looks for the NaN that this removes"


def _second_derivative(node: Node, facts: Analysis) -> Costs:
    if (root := facts.flow.root(node)) and root.order > 1:
        yield "the second derivative at that point becomes 0"


def _feeds_pole(node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    if uses.pole_after(node, facts, [each.node for each in parts]):
        yield "later code divides by this 0, or takes its logarithm"


def _leaves_module(node: Node, facts: Analysis) -> Costs:
    framework = facts.framework(node)
    module = framework and framework.promoting_module
    if module and any(module in (each.label or "") for each in nearby(node, lambda it: it.inputs)):
        yield f"`{module}` may give another dtype"


def _zero_slope(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    yield from _leaves_module(node, facts)
    yield from _second_derivative(node, facts)
    yield from _feeds_pole(node, facts, parts) if node.op is not Op.ATAN2 else ()
    if (framework := facts.framework(node)) and node.op in framework.finite_somewhere:
        yield "a backend or version that copes with 0 by itself may give another result"
    if uses.is_polar(node, facts):
        yield "a length and an angle together may have a true gradient at the origin, which is lost"


def _unit_divisor(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    singularity = facts.singularity(node)
    is_pole = singularity is not None and singularity.has_pole
    for pole in [node] if is_pole else quotients.divisions_by(node, facts):
        divisor = pole.inputs[pole.op is Op.DIV]
        if not quotients.is_bounded_quotient(pole, facts):
            yield "a quotient that was infinite becomes finite"
        if facts.traits(divisor).has_gradient and quotients.is_also_an_angle(divisor, facts):
            yield "the length is used again, so the true gradient at 0 may be another"
        yield from _reads_nan(pole, facts)
    yield from _second_derivative(node, facts)


def _zero_term(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    operand = patterns.unwrap(node.inputs[-1])
    if len(facts.users(node)) > 1 or facts.flow.escapes(node):
        yield "the logarithm has other uses, where minus infinity becomes 0"
    for product in facts.users(node):
        yield from _feeds_pole(product, facts, parts)
    is_ratio = operand.op is Op.DIV and not facts.operand(operand, 1).avoids_zero
    if is_ratio and facts.traits(operand.inputs[1]).kind is not Kind.NUMBER:
        yield "the ratio is still 0 / 0 where both are 0"
    yield from _reads_nan(node, facts)


def _discarded(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    if node is not part.node:
        return
    where: list[Condition] = []
    if isinstance(part, GuardByMask):
        where = [(part.condition, not part.keep_when)]
        if part.mask.op is Op.MUL and facts.traits(patterns.unwrap(part.condition)).dtype != "bool":
            yield "the mask's own gradient changes, if it has one"
    guards = [each for each in parts if isinstance(each, GuardByMask | GuardByTest)]
    fillers = {(it.node, it.index): it.fill for it in guards}
    fillers |= {(it.node, it.index): 1 for it in parts if isinstance(it, FillGaps)}
    filled = uses.with_fillers(fillers, where, facts)
    if later := uses.breaks_on_filler(part.path, filled, where, facts):
        yield f"{phrases.quote(later)} may not be finite for the filler"


def _stable_form(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    yield from _leaves_module(node, facts)
    configured = part.configured if isinstance(part, Rewrite) else None
    axis = configured.options.axis if configured and configured.op is Op.SUM else None
    if axis and facts.traits(axis).dtype != "int":
        # Only `logsumexp` takes several axes, and in PyTorch not None.
        takes_several = isinstance(part, Rewrite) and part.formula.startswith("logsumexp")
        if not (takes_several and axis.op is Op.JOIN):
            yield f"it needs {phrases.quote(axis)} to be one axis"
    yield from _reads_nan(node, facts)


def _epsilon(part: Repair, node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    singularity = facts.singularity(node)
    is_pole = singularity is not None and singularity.has_pole
    if may_be_half(node.inputs[0], facts):
        yield "the epsilon is 0 in float16"
    if is_pole or quotients.only_divides(node, facts):
        yield from _unit_divisor(part, node, facts, parts)
    elif uses.pole_after(node, facts, [each.node for each in parts]):
        yield "what divides by this, or takes its logarithm, gets a finite value that means nothing"
    is_chosen = facts.settings.fix_style == "epsilon"
    if not is_chosen and not uses.is_only_offset(node, facts):
        yield "small values change"


_COSTS: dict[Effect, Callable[[Repair, Node, Analysis, Sequence[Repair]], Costs]] = {
    Effect.ZERO_SLOPE: _zero_slope,
    Effect.UNIT_DIVISOR: _unit_divisor,
    Effect.ZERO_TERM: _zero_term,
    Effect.DISCARDED: _discarded,
    Effect.STABLE_FORM: _stable_form,
    Effect.EPSILON: _epsilon,
}
