"""The bounds of values that come from outside: constants, arguments and variables."""

from __future__ import annotations

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON, Bounds
from gradlint.analysis.domains.evidence import Cause, Evidence, Witness
from gradlint.analysis.search import reachable
from gradlint.analysis.traits import TraitAnalysis
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, Op
from gradlint.ops.intervals import POSITIVE, exactly, negate
from gradlint.reasons import Basis, Occurrence, Role, Why

SIZE = Bounds(Op.SIZE.record.interval())
_USUAL_EPSILON = exactly(1e-6)


def constant(node: Node) -> Bounds:
    value = patterns.number(node)
    if value is None:
        return Bounds()
    # A `finfo` value follows the dtype, so no rounding takes it away.
    return Bounds(exactly(value), written=None if node.op is Op.FINFO else value)


def unknown(node: Node, default: Bounds | None, analysis: TraitAnalysis) -> Bounds:
    """Return what the default of an unknown value says, or else its name."""
    if default is not None and (value := default.range.point) is not None:
        premise = Why.DEFAULT.at(node, f"{value:g}")
        if abs(value) <= LARGEST_EPSILON:
            return default._replace(premise=premise)
        # The caller may choose another number, though hardly one of another sign.
        return Bounds(POSITIVE if value > 0 else negate(POSITIVE), premise=premise)
    if epsilon := named_epsilon(node, analysis):
        return epsilon
    traits = analysis.of(node)
    if not traits.is_mask or traits.kind is Kind.NUMBER or traits.is_constant:
        return Bounds()
    is_shown = node in analysis.conditions or node.dtype == "bool"
    guess = None if is_shown else analysis.guess(node, Role.MASK, Occurrence.ORDINARY)
    reason = guess or Why.EMPTY_MASK.at(node)
    return Bounds(
        evidence=Evidence({at: Witness(Cause.MASK, node, reason, at) for at in (0.0, 1.0)})
    )


def named_epsilon(node: Node, analysis: TraitAnalysis) -> Bounds | None:
    """The `eps` of a diffusion model or a reparametrisation is noise."""
    is_noisy = analysis.of(node).is_noisy
    guess = None if is_noisy else analysis.guess(node, Role.EPSILON, Occurrence.RULED_OUT)
    return guess and Bounds(_USUAL_EPSILON, premise=guess._replace(basis=Basis.DECLARED))


def variable(node: Node) -> Bounds:
    """Return the bounds of a trainable value, which is known to take its initial one."""
    function = node.frame.function
    if function is not None and function.owner is not None:
        return Bounds()  # a layer initialises its weights again
    initial = patterns.unwrap(
        node.inputs[0] if node.op is Op.WEIGHT else node, COPIES | {Op.FILLED}
    )
    parts = reachable(initial, lambda each: each.inputs if each.op is Op.JOIN else ())
    values = {patterns.number(each) for each in parts if each.op is not Op.JOIN}
    cause = Cause.LITERAL if len(values) == 1 else Cause.LITERAL_ELEMENT
    reason = Why.STARTS_THERE.at(node)
    points = (point for point in (0.0, 1.0, -1.0) if point in values)
    return Bounds(evidence=Evidence({at: Witness(cause, node, reason, at) for at in points}))
