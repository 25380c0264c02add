"""Recognises the stable functions that people write by hand with `exp`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis import patterns
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.patterns import AVERAGES, either_way, number
from gradlint.analysis.search import nearby, search
from gradlint.analysis.traits import data_inputs, known_inputs
from gradlint.ir.nodes import Kind, Node, literal
from gradlint.ops import CLAMPS, COMPARISONS, COPIES, UNKNOWNS, VIEWS, Op
from gradlint.ops.intervals import INF
from gradlint.reasons import Reason, Why

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_LIMITS = CLAMPS | {Op.LOG_SOFTMAX}
_SHIFTS = (Op.MAX, Op.MIN, Op.LOGSUMEXP)
_DEEPEST_FORMULA = 5


class Composition(NamedTuple):
    title: str
    remedy: str
    exponentials: tuple[Node, ...]
    formula: str | None = None
    """The stable form, over the framework's templates, if the expression is exactly that."""
    operands: Mapping[str, tuple[Node, int]] = {}
    reduction: Node | None = None
    cost: str = ""


def composition(node: Node, facts: Analysis) -> Composition | None:
    if node.op in (Op.LOG, Op.LOG1P):
        found = _under_log(node, facts)
        return found._replace(formula=None) if found and node.options.base else found
    return _in_divisor(node, facts)


def _one_plus_exp(node: Node) -> Node | None:
    pairs = either_way(node, Op.ADD)
    return next((exp for one, exp in pairs if number(one) == 1 and exp.op is Op.EXP), None)


def _terms(node: Node, facts: Analysis, depth: int = _DEEPEST_FORMULA) -> list[Node]:
    """Return the exponentials that a value is a weighted sum of."""
    node = patterns.unwrap(node, VIEWS | AVERAGES | {Op.INDEX})
    if node.op in (Op.EXP, Op.COSH):
        return [node]
    if not depth or node.op not in (Op.ADD, Op.MUL, Op.DIV, Op.MERGE):
        return []
    parts = node.inputs[:1] if node.op is Op.DIV else node.inputs
    if node.op is Op.DIV and _terms(node.inputs[1], facts, depth - 1):
        return []  # a softmax, which is reported at its division
    return [term for part in parts for term in _terms(part, facts, depth - 1)]


def _under_log(node: Node, facts: Analysis) -> Composition | None:
    operand = node.inputs[0]
    exp = _one_plus_exp(operand) if node.op is Op.LOG else operand
    if exp is not None and exp.op is Op.EXP:
        return Composition("softplus", "`softplus`", (exp,), "softplus(x)", {"x": (exp, 0)})
    terms = tuple(_terms(operand, facts))
    if not terms or not (terms[0].op is Op.COSH or node.op is Op.LOG1P or _is_sum(operand)):
        return None
    is_log = node.op is Op.LOG
    if terms[0].op is Op.COSH or (len(terms) == 2 and _are_opposite(terms, facts)):
        formula = (
            "x + softplus(-2 * x) - 0.6931471805599453"
            if is_log and operand.op is Op.COSH
            else None
        )
        remedy = "`x + softplus(-2 * x) - log(2)`"
        cost = "the gradient is less precise for inputs near 0"
        return Composition("log-cosh", remedy, terms, formula, {"x": (terms[0], 0)}, cost=cost)
    found = Composition("log-sum-exp", "`logsumexp`", terms)
    if is_log and _is_plain_sum(operand) and operand.inputs[0] is terms[0]:
        formula = "logsumexp(x)" if operand.options.axis else "logsumexp_of_all(x)"
        return found._replace(formula=formula, operands={"x": (terms[0], 0)}, reduction=operand)
    if is_log and operand.op is Op.ADD and operand.inputs == terms:
        operands = {"x": (terms[0], 0), "y": (terms[1], 0)}
        return found._replace(remedy="`logaddexp`", formula="logaddexp(x, y)", operands=operands)
    return found


def _is_sum(node: Node) -> bool:
    node = patterns.unwrap(node, VIEWS | {Op.INDEX})
    if node.op in (Op.MUL, Op.DIV, Op.MERGE):
        return any(patterns.unwrap(each).op in (Op.ADD, *AVERAGES) for each in node.inputs)
    return node.op is Op.ADD or node.op in AVERAGES


def _is_plain_sum(node: Node) -> bool:
    unusual = node.has_other_arguments or node.options.pooled or node.options.where
    return node.op is Op.SUM and not unusual


def _are_opposite(terms: tuple[Node, ...], facts: Analysis) -> bool:
    first, second = (each.inputs[0] for each in terms)
    pairs = ((first, second), (second, first))
    return any(a.op is Op.NEG and facts.same(a.inputs[0], b) for a, b in pairs)


def _in_divisor(node: Node, facts: Analysis) -> Composition | None:
    divisor = node.inputs[-1]
    numerator = node.inputs[0] if node.op is Op.DIV else None
    is_one = numerator is None or number(numerator) == 1
    if exp := _one_plus_exp(divisor):
        found = Composition("sigmoid", "`sigmoid`", (exp,), "sigmoid(-x)", {"x": (exp, 0)})
        if numerator is None or is_one:
            return found
        if facts.same(numerator, exp):
            return found._replace(formula="sigmoid(x)")
        if _terms(numerator, facts) or numerator.op is Op.SUB:
            return found._replace(formula=None)
        return found._replace(formula="y * sigmoid(-x)", operands={"y": (node, 0), "x": (exp, 0)})
    if divisor.op in (Op.EXP, Op.EXPM1) and is_one:
        formula = "exp(-x)" if divisor.op is Op.EXP else None
        return Composition("reciprocal", "`exp(-x)`", (divisor,), formula, {"x": (divisor, 0)})
    terms = tuple(_terms(divisor, facts))
    if numerator is None or not _is_sum(divisor):
        return None
    if not any(facts.same(part, term) for part in _terms(numerator, facts) for term in terms):
        return None
    found = Composition("softmax", "`softmax`", terms)
    if _is_plain_sum(divisor) and divisor.inputs[0] is terms[0] and facts.same(numerator, terms[0]):
        axis = divisor.options.axis
        if axis is None or (literal(divisor.options.keepdims) is True and axis.op is not Op.JOIN):
            formula = "softmax(x)" if axis else "softmax_of_all(x)"
            return found._replace(formula=formula, operands={"x": (terms[0], 0)}, reduction=divisor)
    return found


def overflow(exponential: Node, facts: Analysis) -> Reason:
    """Return the reason to believe that an exponential overflows, or that it does not."""
    operand, singularity = exponential.inputs[0], facts.singularity(exponential)
    if not facts.traits(operand).has_gradient:
        return Why.NO_GRADIENT.at(operand)
    if singularity is None or singularity.is_excluded_by(facts.operand(exponential).range):
        return Why.NO_OVERFLOW.at(operand)
    return (
        _limit(operand, facts)
        or _decay(operand, facts)
        or facts.traits(operand).learned
        or Why.STABLE_FORM.at(exponential)
    )


def underflow(total: Node, found: Composition, facts: Analysis) -> Reason | None:
    """Return why every term of a sum of exponentials can be 0, as those of far points are."""
    bounds = facts.bounds(total)
    if found.title not in ("log-sum-exp", "softmax") or bounds.guard or bounds.range.low > 1e-38:
        return None
    for each in found.exponentials:
        operand, exponent = each.inputs[0], facts.operand(each)
        is_decay = exponent.range.high <= 0 or _decay(operand, facts)
        is_unbounded = exponent.range.low == -INF and not _limit(operand, facts)
        # A kernel over a grid has a term of 1 at its centre.
        has_grid = any(it.op is Op.FIXED for it in search(operand, known_inputs).nodes)
        if has_grid or not (is_decay and is_unbounded and facts.traits(operand).has_gradient):
            return None
    return facts.traits(total).learned or Why.FAR_APART.at(found.exponentials[0])


def _decay(operand: Node, facts: Analysis) -> Reason | None:
    """In `exp(-kl)` and `exp(-d**2 / width)` the sign is that of a setting, if of anything."""
    top = patterns.unwrap(operand)
    product = top.inputs[0] if top.op is Op.DIV else top
    signs = nearby(product, lambda at: at.inputs if at.op in (Op.MUL, Op.NEG) else ())
    if not sum(each.op is Op.NEG or (number(each) or 0) < 0 for each in signs) % 2:
        return None
    parts = [patterns.unwrap(each, VIEWS | AVERAGES) for each in patterns.factors(product)]
    tensors = [
        each
        for each in parts
        if each.op not in (Op.INPUT, Op.ATTRIBUTE) and facts.traits(each).kind > Kind.ARRAY
    ]
    is_decay = tensors and all(
        each.op is Op.KL or facts.traits(each).is_constant or facts.bounds(each).range.low >= 0
        for each in tensors
    )
    return Why.DECAY.at(operand) if is_decay else None


def _limit(operand: Node, facts: Analysis) -> Reason | None:
    """Return the step that bounds or shifts an operand in a way that its range does not show."""
    sources = nearby(operand, lambda each: () if each.op in UNKNOWNS else data_inputs(each))
    is_shifted = any(each.op in (Op.SUB, Op.ADD) for each in sources)
    for each in sources:
        is_cosine = any(it.cause is Cause.COSINE for it in facts.bounds(each).reaches.values())
        is_bound = each.op in _LIMITS or is_cosine or _picks_a_sign(each, facts)
        if is_bound or (is_shifted and each.op in _SHIFTS) or _subtracts_a_summary(each, facts):
            return Why.NEARBY_BOUND.at(each)
    return None


def _subtracts_a_summary(node: Node, facts: Analysis) -> bool:
    """Whether unknown code makes a shift from the value, as in `z - segment_max(z, ids)[ids]`."""
    if node.op is not Op.SUB:
        return False
    value, shift = (patterns.unwrap(each, COPIES | {Op.INDEX}) for each in node.inputs)
    passed = (patterns.unwrap(each, COPIES) for each in shift.inputs)
    return shift.op is Op.CALL and any(facts.same(each, value) for each in passed)


def _picks_a_sign(node: Node, facts: Analysis) -> bool:
    """Whether it is like `x * (x <= 0)` or `x * sign(x)`."""
    parts = [*patterns.factors(node)] if node.op is Op.MUL else []
    tested = (each.inputs[0] for each in parts if each.op is Op.SIGN or each.op in COMPARISONS)
    return any(facts.same(value, each) for value in tested for each in parts)
