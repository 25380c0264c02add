"""Follows a quotient that has no gradient, such as a class weight, into a value that has one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gradlint.analysis.search import nearby
from gradlint.analysis.traits import data_inputs
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, ELEMENTWISE, REDUCTIONS, SELECTIONS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

# A selection or `nan_to_num` may be there to take the NaN out.
_SPREADS = (ELEMENTWISE | COPIES | REDUCTIONS | {Op.MATMUL}) - SELECTIONS - {Op.NAN_TO_NUM}


def poisoned_by(quotient: Node, facts: Analysis) -> Node | None:
    """Return the first differentiated value that a NaN of the quotient would get into."""
    traits = facts.traits(quotient)
    is_data = not traits.has_gradient and not traits.is_constant
    if quotient.op is not Op.DIV or not is_data or facts.framework(quotient) is None:
        return None

    def onward(node: Node) -> list[Node]:
        return [it for it in facts.users(node) if it.op in _SPREADS and node in data_inputs(it)]

    later = (each for each in nearby(quotient, onward) if facts.traits(each).has_gradient)
    return next(filter(facts.is_differentiated, later), None)
