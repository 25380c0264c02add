"""All that a rule may ask: the analysis, and ways to put its answers into a hazard."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint.analysis import Analysis, exponentials
from gradlint.analysis.aftermath import quotients
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.exposure import Exposure, carriers, measures_update
from gradlint.analysis.gradients import cuts, penalties, tapes
from gradlint.analysis.singularities import is_plainly_regular
from gradlint.ir.nodes import Node
from gradlint.ir.reasons import Reason
from gradlint.ops.singular import Family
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
        is_candidate = not is_plainly_regular(node) and self.is_differentiated(node)
        singularity = self.singularity(node) if is_candidate else None
        if singularity is None or (families and singularity.family not in families):
            return None
        found = self.judgement(singularity)
        if isinstance(found, Reason):
            return None
        return found if lost_epsilon == bool(found.witness and found.witness.lost_epsilon) else None

    def trigger(self, found: Exposure) -> str:
        """Return the input that takes the operand to its singular point, as a clause."""
        witness = found.witness
        return phrases.trigger(witness) if witness else phrases.at_points(found.singularity)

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
        doubt = witness and measures_update(witness, node, self)
        return Hazard(
            node,
            Message(
                trigger or self.trigger(found),
                cause=cause,
                outcome=outcome,
                breakage=found.breakage,
                framework=self.framework(node),
            ),
            reasons=[reason or found.reason, *([doubt] if doubt else [])],
            label=label,
            evidence=phrases.evidence(witness, self) if witness else (),
            repair=guards.guard(singularity, self),
            advice=advice,
            follows=carriers(found, self),
            assumption=phrases.assumption(singularity, witness),
        )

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

    def penalised_in(self, gradient: Node) -> Node | None:
        return penalties.penalised_in(gradient, self)

    def unrecorded_target(self, gradient: Node) -> Node | None:
        return tapes.unrecorded_target(gradient, self)

    def unwatched_source(self, gradient: Node) -> Node | None:
        return tapes.unwatched_source(gradient, self)

    def copied_terms(self, loss: Node) -> Iterator[tuple[Node, Node]]:
        return cuts.copied_terms(loss, self)

    def zero_filled(self, node: Node) -> Node | None:
        return cuts.zero_filled(node)
