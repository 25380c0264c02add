"""All that a rule may ask: the analysis, and ways to put its answers into a hazard."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint.analysis import Analysis, exponentials, patterns
from gradlint.analysis.aftermath import quotients
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.dtypes import cast_by_autocast
from gradlint.analysis.exposure import Exposure, carriers
from gradlint.analysis.gradients import cuts, penalties, tapes, terms
from gradlint.analysis.gradients.poison import poisoned_by
from gradlint.analysis.idioms import gaps, infinities, parameters, selections
from gradlint.analysis.search import search
from gradlint.analysis.singularities import Singularity, is_plainly_regular
from gradlint.analysis.traits import known_inputs
from gradlint.frameworks.table import ALWAYS
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.ops.singular import Family
from gradlint.reasons import Reason, Why
from gradlint.rulebook import guards, masking, phrases
from gradlint.rulebook.hazard import Hazard, Message

if TYPE_CHECKING:
    import libcst


class Facts(Analysis):
    """The facts about one function's graph."""

    def exposure(
        self, node: Node, *families: Family, lost_epsilon: bool = False
    ) -> Exposure | None:
        """Return the exposure at a node, if it is singular in one of some ways.

        Those that a lost epsilon causes are a kind of their own.
        """
        is_candidate = not is_plainly_regular(node) and (
            self.is_differentiated(node) or poisoned_by(node, self)
        )
        singularity = self.singularity(node) if is_candidate else None
        if singularity is None or (families and singularity.family not in families):
            return None
        found = self.judgement(singularity)
        if isinstance(found, Reason):
            return None
        return found if lost_epsilon == bool(found.witness and found.witness.lost_epsilon) else None

    def trigger(self, found: Exposure) -> str:
        """Return the input that takes the operand to its singular point, as a clause."""
        if found.witness:
            return phrases.trigger(found.witness)
        return phrases.at_points(found.singularity, found.bounds.range)

    def describe(
        self,
        found: Exposure,
        *,
        label: str,
        advice: str,
        reason: Reason | None = None,
        cause: str = "",
        trigger: str = "",
    ) -> Hazard:
        """Return the hazard of an exposure, with its evidence and the usual repair."""
        singularity, witness = found.singularity, found.witness
        node, outcome = singularity.node, "the gradient is NaN"
        if found.bounds.passage.stop and singularity.family is Family.LOG:
            outcome = "the value is infinite"
        elif witness and witness.cause is Cause.COUNT and singularity.family is Family.DIVISION:
            outcome = "the result is NaN"  # the gradient is 0 if the mask selects the numerator too
        elif found.breakage == ALWAYS and (poles := _poles_at(singularity, self)):
            is_nan = all(quotients.is_bounded_quotient(each, self) for each in poles)
            outcome = f"the quotient and its gradient are {'NaN' if is_nan else 'not finite'}"
            if poles != [node] and not cause:
                cause = f"the code divides by this {singularity.title}"
        evidence = phrases.evidence(witness, self) if witness else []
        reasons, poisoned = [reason or found.reason], poisoned_by(node, self)
        if poisoned:
            outcome = "the loss is NaN"
            is_count = witness is not None and witness.cause is Cause.COUNT
            reasons += [] if is_count or self.flow.root(poisoned) else [Why.ONLY_DATA.at(node)]
        if root := self.second_derivative(singularity):
            outcome = "the second derivative is NaN"
            evidence.append((root, "this gradient is differentiated again"))
        if witness and witness.lost_epsilon:
            evidence += self.precision_of(witness.origin)
        return Hazard(
            node,
            Message(
                trigger or self.trigger(found),
                link="" if trigger else phrases.link(singularity, witness),
                cause=cause,
                outcome=outcome,
                breakage=found.breakage,
                framework=self.framework(node),
            ),
            reasons=reasons,
            poisons=poisoned,
            label=label,
            evidence=evidence,
            repair=guards.guard(singularity, self),
            advice=advice,
            follows=carriers(found, self),
            assumption=phrases.assumption(singularity, witness),
        )

    def second_derivative(self, singularity: Singularity) -> Node | None:
        """Return the gradient that is differentiated again, if only that breaks an operation."""
        node, framework = singularity.node, self.framework(singularity.node)
        is_finite_once = singularity.order > 1 or (
            framework and node.op in framework.finite_only_once
        )
        root = self.flow.root(node)
        return root.node if root and root.order > 1 and is_finite_once else None

    def precision_of(self, node: Node) -> list[tuple[Node, str]]:
        """Return the step of a trace, if any, at which a value gets its half precision."""
        dtype = self.traits(node).dtype
        alike = search(
            node, lambda at: (it for it in known_inputs(at) if self.traits(it).dtype == dtype)
        )
        for each in alike.nodes if dtype in ("float16", "bfloat16") else ():
            is_cast = each.autocast and cast_by_autocast(each)
            if source := each.autocast if is_cast else each if each.options.dtype else None:
                return [(source, f"this makes it {dtype}")]
        return []

    def hidden_by(self, mask: Node, *, where: str, label: str) -> Iterator[Hazard]:
        return masking.hidden_hazards(mask, self, where=where, label=label)

    def quote(self, node: Node, index: int | None = None) -> str:
        """Return a value, or one of its operands, as the author wrote it."""
        return phrases.quote(node) if index is None else phrases.operand(node, index)

    def code(self, node: Node, index: int | None = None) -> libcst.BaseExpression | None:
        """Return the LibCST node of an operation, or of one of its operands."""
        from gradlint.source.concrete import parse_expression  # LibCST is slow to import

        syntax = node.syntax if index is None else node.operand_syntax(index)
        if not isinstance(syntax, ast.expr) or (index is None and node.is_part):
            return None
        return parse_expression(node.frame.module.text(syntax))

    def only_divides(self, node: Node) -> bool:
        return quotients.only_divides(node, self)

    def composition(self, node: Node) -> exponentials.Composition | None:
        return exponentials.composition(node, self)

    def overflow(self, exponential: Node) -> Reason:
        return exponentials.overflow(exponential, self)

    def underflow(self, total: Node, found: exponentials.Composition) -> Reason | None:
        return exponentials.underflow(total, found, self)

    def penalised_in(self, gradient: Node) -> Node | None:
        return penalties.penalised_in(gradient, self)

    def unrecorded_target(self, gradient: Node) -> Node | None:
        return tapes.unrecorded_target(gradient, self)

    def unwatched_source(self, gradient: Node) -> Node | None:
        return tapes.unwatched_source(gradient, self)

    def copied_terms(self, loss: Node) -> Iterator[tuple[Node, Node]]:
        return cuts.copied_terms(loss, self)

    def cuts_before(self, root: Node) -> Iterator[terms.Cut]:
        return terms.cuts_before(root, self)

    def omissions(self, root: Node) -> Iterator[terms.Omission]:
        return terms.omissions(root, self)

    def dropped_beside(self, loss: Node) -> Iterator[Node]:
        return terms.dropped_beside(loss, self)

    def rebuilt_from(self, loss: Node) -> tuple[Node, Node] | None:
        return cuts.rebuilt_from(loss, self)

    def holding(self, weight: Node, attribute: str) -> Reason:
        return parameters.holding(weight, attribute)

    def is_loss(self, node: Node) -> bool:
        return terms.is_loss(node, self)

    def infinite_fills(self, value: Node, *, past_masks: bool = False) -> list[infinities.Fill]:
        return infinities.infinite_fills(value, self, past_masks=past_masks)

    def expected_infinity(self, product: Node, weights: Node) -> Node | None:
        return infinities.expected_infinity(product, weights, self)

    def late_mask(self, test: Node) -> gaps.LateMask | None:
        return gaps.late_mask(test, self)

    def selecting_mask(self, reduction: Node) -> Node | None:
        return selections.ignoring_mask(reduction) or selections.selecting_mask(reduction, self)

    def emptiness(self, mask: Node, reduction: Node) -> Reason:
        return selections.emptiness(mask, reduction, self)

    def size_test(self, subject: Node, reduction: Node) -> Node | None:
        return selections.size_test(subject, reduction, self)

    def filling(self, weight: Node, attribute: str) -> Reason:
        return parameters.filling(weight, attribute)

    def is_pairwise(self, first: Node, second: Node) -> bool:
        return patterns.is_pairwise(first, second, self.trait_analysis)

    def is_iterated(self, node: Node) -> bool:
        """Whether a node is the variable of a loop over something unknown."""
        return node.op is Op.INDEX and node.inputs[1].syntax is node.syntax and not node.is_part

    def adds_last_axis(self, node: Node) -> bool:
        return patterns.adds_last_axis(node)

    def zero_filled(self, node: Node) -> Node | None:
        return cuts.zero_filled(node)


def _poles_at(singularity: Singularity, facts: Analysis) -> list[Node]:
    """Return the divisions whose value breaks too: the operation, or those by its root or norm."""
    node, family = singularity.node, singularity.family
    if family is Family.DIVISION or (family is Family.ROOT and singularity.has_pole):
        return [node]
    if family not in (Family.ROOT, Family.NORM):
        return []
    divisions = quotients.divisions_by(node, facts)
    return [each for each in divisions if patterns.unwrap(each.inputs[1]) is node]
