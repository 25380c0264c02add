"""What a gradient tape has recorded and watched."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.search import Answer, reachable, search
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import CONVERSIONS, ELEMENTWISE, REDUCTIONS, Op
from gradlint.reasons import Role

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

# A merge or a conversion may hand back its operand itself.
_COMPUTES = (ELEMENTWISE | REDUCTIONS) - CONVERSIONS - {Op.MERGE}
_MAKES_TENSOR = _COMPUTES | {Op.REBUILD, Op.FILLED, Op.RANDOM, Op.FIXED, Op.RESHAPE}


def _is_plain(tape: Node, facts: Analysis) -> bool:
    """Whether a tape is entered by `with`, and handed to no code that could watch or enter it."""
    entered = any(node.tapes and tape in node.tapes for node in facts.graph.nodes)
    known = all(user.op in (Op.WATCH, Op.TAPE_GRADIENT) for user in facts.users(tape))
    return entered and known and not facts.flow.escapes(tape)


def unrecorded_target(gradient: Node, facts: Analysis) -> Node | None:
    """Return the step of the target that runs while the tape is not recording."""
    target, _, tape = gradient.inputs
    if not _is_plain(tape, facts):
        return None
    for node in reachable(target, lambda each: each.inputs if each.op in CONVERSIONS else ()):
        is_loss = node.op is Op.CALL and facts.guess(node, Role.LOSS)
        made_here = node.frame is tape.frame or tape.frame in node.frame.stack()
        if (node.op in _COMPUTES or is_loss) and made_here and tape not in (node.tapes or ()):
            return node
    return None


def unwatched_source(gradient: Node, facts: Analysis) -> Node | None:
    """Return a source that is a plain tensor from before the tape, which nothing watches."""
    _, sources, tape = gradient.inputs
    if not _is_plain(tape, facts):
        return None
    watched = [
        search(user.inputs[1], lambda at: () if at.op in _COMPUTES else at.inputs)
        for user in facts.users(tape)
        if user.op is Op.WATCH
    ]
    listed = sources.op is Op.JOIN and not sources.operands
    for source in sources.inputs if listed else (sources,):
        converted = source.op is Op.CAST and (source.label or "").endswith("convert_to_tensor")
        is_tensor = source.op in _MAKES_TENSOR or (
            converted and facts.traits(source.inputs[0]).kind <= Kind.UNKNOWN
        )
        before = tape not in (source.tapes or ())
        is_variable = patterns.unwrap(source).op is Op.WEIGHT
        answers = [each.finds(partial(facts.same, source)) for each in watched]
        if is_tensor and before and not is_variable and all(each is Answer.NO for each in answers):
            return source
    return None
