"""The one place where a fix becomes safe or unsafe.

A fix is safe when its effect harms none of the code around it, and all that it needs is shown to
hold. `unshown` lists the needs that are not. A codemod strikes one off by writing a form that does
without it, as `sigmoid(x).clone()` does without a result that stays unchanged.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.aftermath import aliases, operands, quotients, uses
from gradlint.analysis.aftermath.site import FixSite
from gradlint.analysis.aftermath.twins import twins_of
from gradlint.analysis.search import nearby, reachable
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.values.solver import Condition
from gradlint.frameworks.needs import LAYER_CALLS, NOTHING, Need
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import Op
from gradlint.rulebook import phrases, repairs
from gradlint.rulebook.guards import guard, is_gradient_penalty, may_be_half
from gradlint.rulebook.repairs import Effect, FillGaps, GuardByMask, GuardByTest, Repair, Rewrite

Costs = Iterator[str]
_GUARDS = (Effect.ZERO_SLOPE, Effect.UNIT_DIVISOR, Effect.ZERO_TERM, Effect.DISCARDED)
_SENTENCES = {
    Need.TENSOR: "it works only if {} is a tensor, and not a NumPy array or a number",
    Need.FLOATING: "it fails if {} holds integers",
    Need.REAL: "it fails if {} is complex",
    Need.NO_NAN: "a NaN in {} is then hidden wherever the mask is 0",
    Need.OPERAND_UNCHANGED: "the backward pass fails if later code changes {} in place",
    Need.RESULT_UNCHANGED: "the backward pass fails if later code changes {} in place",
    Need.NO_OWN_GRADIENT: "a gradient with respect to {} would leave this term out",
}


class Requirement(NamedTuple):
    need: Need
    node: Node
    position: int | None = None
    """The operand that it is about, if not the node's result."""

    def __str__(self) -> str:
        node, index = self.node, self.position
        subject = phrases.quote(node) if index is None else phrases.operand(node, index)
        return _SENTENCES[self.need].format(subject)


def cost_of(parts: Sequence[Repair], unmet: Iterable[Requirement], site: FixSite) -> str | None:
    """Return what a fix may change that was right, or None if it is safe.

    An empty cost is unsafe too: the rule neither vouches for its repair nor says what it changes.
    """
    cost = _own_cost(parts, site)
    return (
        next(iter([*map(str, unmet), *_leaves_twin(parts, site)]), None) if cost is None else cost
    )


def unshown(part: Repair, site: FixSite) -> list[Requirement]:
    """Return what the plain form of a repair needs, and the code does not show."""
    return [each for each in dict.fromkeys(_requirements(part, site)) if not is_shown(each, site)]


def is_shown(requirement: Requirement, site: FixSite) -> bool:
    need, node, index = requirement
    if index is None:
        is_result = need is Need.RESULT_UNCHANGED
        return (aliases.is_never_written if is_result else aliases.has_no_own_gradient)(node, site)
    if need is Need.TENSOR:
        return operands.is_converted(node, index, site) or operands.is_tensor(node, index, site)
    if need is Need.OPERAND_UNCHANGED:
        value = node.inputs[index]
        return not site.facts.traits(value).has_gradient or aliases.is_never_written(value, site)
    tests = {Need.FLOATING: operands.is_floating, Need.REAL: operands.is_real}
    return need in tests and tests[need](node, index, site)


def _requirements(part: Repair, site: FixSite) -> Iterator[Requirement]:
    node, framework = part.node, site.framework
    if isinstance(part, Rewrite):
        yield from _of_rewrite(part, site)
        return
    needs, index = Need.TENSOR, getattr(part, "index", 0)
    match part:
        case repairs.AddEpsilon() | repairs.Replace() | repairs.SetKeyword():
            return
        case repairs.SetOperand() | repairs.Watch():
            return
        case repairs.GuardOrigin() | repairs.ZeroQuotient():
            index = 1
        case repairs.Floor() | repairs.Clip() | repairs.Margin():
            is_kept_already = (
                node.op in (Op.DIV, Op.POW, Op.LOG) or part.effect is not Effect.EPSILON
            )
            needs |= framework.needs.get("floor", NOTHING) & (
                Need.REAL if is_kept_already else ~NOTHING
            )
        case GuardByTest(point=None) | repairs.ExactZero(positive_only=True):
            needs |= Need.REAL
        case GuardByMask(mask=mask):
            if mask.op is Op.MUL:  # NaN times 0 is NaN
                needs |= Need.NO_NAN
            if framework.takes_only_tensors:
                yield Requirement(Need.TENSOR, mask, mask.inputs.index(part.condition))
            if framework.has_weak_scalars and mask.framework is framework:
                needs &= ~Need.TENSOR  # the mask makes a tensor of the result in any case
    yield from (Requirement(each, node, index) for each in needs)


def _of_rewrite(part: Rewrite, site: FixSite) -> Iterator[Requirement]:
    table, formula = site.framework.needs, ast.parse(part.formula, mode="eval").body
    for call in (each for each in ast.walk(formula) if isinstance(each, ast.Call)):
        needs = table.get(ast.unparse(call.func), NOTHING)
        if Need.RESULT_UNCHANGED in needs and call is formula:
            yield Requirement(Need.RESULT_UNCHANGED, part.node)
        named = (getattr(it, "id", "") for each in call.args for it in ast.walk(each))
        for name in filter(part.operands.__contains__, named):
            node, index = part.operands[name]
            new = needs & ~table.get(node.op, NOTHING) & ~Need.RESULT_UNCHANGED
            is_negated = f"(-{name})" in part.formula and node.inputs[index].op is not Op.NEG
            if is_negated and "floating" in site.framework.templates:
                new |= Need.FLOATING  # minus an unsigned integer wraps around
            yield from (Requirement(each, node, index) for each in new | Need.TENSOR)
    read = {node.inputs[index] for node, index in part.operands.values()}
    steps = reachable(part.node, lambda at: (it for it in at.inputs if it not in read))[1:]
    for step in steps if site.framework.records_history else ():
        if step.name and site.facts.traits(step).has_gradient:
            yield Requirement(Need.NO_OWN_GRADIENT, step)


def _leaves_twin(parts: Sequence[Repair], site: FixSite) -> Costs:
    """A guard is no use if the same value breaks an operation that gets no safe one."""
    guarded, facts = {each.node for each in parts}, site.facts
    for part in parts:
        singularity = facts.singularity(part.node) if part.effect in _GUARDS else None
        for twin in twins_of(singularity, facts) if singularity else ():
            if twin.node not in guarded and not _has_safe_guard(twin, site):
                yield f"{phrases.quote(twin.node, twin.node.syntax)} still gives NaN there"


def _has_safe_guard(singularity: Singularity, site: FixSite) -> bool:
    repair = guard(singularity, site.facts)
    return repair is not None and _own_cost([repair], site) is None


def _own_cost(parts: Sequence[Repair], site: FixSite) -> str | None:
    for part in parts:
        if part.cost or (part.effect is Effect.OTHER and not part.safe):
            return part.cost
        if part.effect is not Effect.OTHER:
            for cost in _COSTS[part.effect](part, site, parts):
                return cost
    return None


def _reads_nan(node: Node, site: FixSite) -> Costs:
    if uses.nan_reader(node, site.facts) or any(
        map(site.file.is_tested_for_nan, _exits(node, site))
    ):
        yield "later code looks for the NaN that this removes"


def _exits(node: Node, site: FixSite) -> Iterator[str]:
    """Yield the names by which the rest of the file can get at a value."""
    for function in site.frame.function.lineage() if site.frame.function else ():
        yield function.name
        if function.owner and function.name in LAYER_CALLS:
            yield function.owner.syntax.name
    for each in reachable(node, site.facts.users):
        if each.name and (site.frame.function is None or each.name in site.scope.exported):
            yield each.name
        if each in site.facts.graph.stored:
            yield site.facts.graph.stored[each]


def _becomes_zero(node: Node, site: FixSite) -> Costs:
    yield from _reads_nan(node, site)
    if test := uses.comparison_of(node, site.facts):
        yield f"{phrases.quote(test, test.syntax)} then sees 0, not NaN, and may answer otherwise"


def _second_derivative(node: Node, facts: Analysis) -> Costs:
    if (root := facts.flow.root(node)) and root.order > 1:
        yield "the second derivative at that point becomes 0"


def _feeds_pole(node: Node, facts: Analysis, parts: Sequence[Repair]) -> Costs:
    if uses.pole_after(node, facts, [each.node for each in parts]):
        yield "the result can still be 0, and later code divides by it or takes its logarithm"


def _leaves_module(node: Node, facts: Analysis) -> Costs:
    framework = facts.framework(node)
    module = framework and framework.promoting_module
    if module and any(module in (each.label or "") for each in nearby(node, lambda it: it.inputs)):
        yield f"`{module}` may give another dtype"


def _zero_slope(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    node, facts = part.node, site.facts
    yield from _leaves_module(node, facts)
    yield from _second_derivative(node, facts)
    yield from _feeds_pole(node, facts, parts) if node.op is not Op.ATAN2 else ()
    if (framework := facts.framework(node)) and node.op in framework.finite_somewhere:
        yield "some backends or versions already handle 0, and their result there may change"
    if uses.is_polar(node, facts):
        yield "the gradient at (0, 0) becomes 0, which may be wrong where the angle is used too"


def _unit_divisor(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    node, facts = part.node, site.facts
    singularity = facts.singularity(node)
    is_pole = singularity is not None and singularity.has_pole
    for pole in [node] if is_pole else quotients.divisions_by(node, facts):
        divisor = pole.inputs[pole.op is Op.DIV]
        if not quotients.is_bounded_quotient(pole, facts):
            yield "a division by 0 then gives an ordinary-looking number in place of infinity"
        if facts.traits(divisor).has_gradient and quotients.is_also_an_angle(divisor, facts):
            yield "the gradient at 0 is then finite but may be wrong, as for `sin(t) / t`"
        yield from _becomes_zero(pole, site)
    yield from _second_derivative(node, facts)


def _zero_term(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    node, facts = part.node, site.facts
    operand = patterns.unwrap(node.inputs[-1])
    if len(facts.users(node)) > 1 or facts.flow.escapes(node):
        yield "other code that uses this logarithm then gets 0 in place of minus infinity"
    for product in facts.users(node):
        yield from _feeds_pole(product, facts, parts)
    is_ratio = operand.op is Op.DIV and not facts.operand(operand, 1).avoids_zero
    if is_ratio and facts.traits(operand.inputs[1]).kind is not Kind.NUMBER:
        yield "the ratio is still 0 / 0 where both are 0"
    for product in facts.users(node):
        yield from _becomes_zero(product, site)


def _discarded(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    facts = site.facts
    where: list[Condition] = []
    if isinstance(part, GuardByMask):
        where = [(part.condition, not part.keep_when)]
        if part.mask.op is Op.MUL and facts.traits(patterns.unwrap(part.condition)).dtype != "bool":
            yield "if the mask itself is trained, its gradient changes"
    guards = [each for each in parts if isinstance(each, GuardByMask | GuardByTest)]
    fillers = {(it.node, it.index): it.fill for it in guards}
    fillers |= {(it.node, it.index): 1 for it in parts if isinstance(it, FillGaps)}
    filled = uses.with_fillers(fillers, where, facts)
    if later := uses.breaks_on_filler(part.path, filled, where, facts):
        yield f"{phrases.quote(later)} may overflow for the stand-in value that the fix puts in"


def _stable_form(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    node, facts = part.node, site.facts
    yield from _leaves_module(node, facts)
    configured = part.configured if isinstance(part, Rewrite) else None
    axis = configured.options.axis if configured and configured.op is Op.SUM else None
    if axis and facts.traits(axis).dtype != "int":
        # Only `logsumexp` takes several axes, and in PyTorch not None.
        takes_several = isinstance(part, Rewrite) and part.formula.startswith("logsumexp")
        if not (takes_several and axis.op is Op.JOIN):
            yield f"it fails unless {phrases.quote(axis)} is a single axis"
    yield from (_becomes_zero if node.op is Op.MEAN else _reads_nan)(node, site)


def _epsilon(part: Repair, site: FixSite, parts: Sequence[Repair]) -> Costs:
    node, facts = part.node, site.facts
    singularity = facts.singularity(node)
    is_pole = singularity is not None and singularity.has_pole
    if may_be_half(node.inputs[0], facts):
        yield "in float16 the epsilon rounds to 0, and does nothing"
    if is_pole or quotients.only_divides(node, facts):
        yield from _unit_divisor(part, site, parts)
    elif uses.pole_after(node, facts, [each.node for each in parts]):
        yield "a later division or logarithm then gives a large number in place of infinity"
    is_chosen = facts.settings.fix_style == "epsilon"
    if not is_chosen and not is_gradient_penalty(node, facts):
        yield "results change where the input is as small as the epsilon"


_COSTS: dict[Effect, Callable[[Repair, FixSite, Sequence[Repair]], Costs]] = {
    Effect.ZERO_SLOPE: _zero_slope,
    Effect.UNIT_DIVISOR: _unit_divisor,
    Effect.ZERO_TERM: _zero_term,
    Effect.DISCARDED: _discarded,
    Effect.STABLE_FORM: _stable_form,
    Effect.EPSILON: _epsilon,
}
