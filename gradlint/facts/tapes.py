"""What a gradient tape has recorded and watched."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gradlint.facts import shapes
from gradlint.facts.flow import walk
from gradlint.facts.traits import is_named
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import ELEMENTWISE, REDUCTIONS, Op, ops
from gradlint.ir.nodes import Kind, Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

# Each of these may hand back its operand itself.
_MAY_FORWARD = ops("merge cast identity")
_COMPUTES = (ELEMENTWISE | REDUCTIONS) - _MAY_FORWARD
_MAKES_TENSOR = _COMPUTES | ops("rebuild filled random fixed reshape")


def _is_plain(tape: Node, facts: Facts) -> bool:
    """Whether a tape is entered by `with`, and handed to no code that could watch or enter it."""
    entered = any(node.tapes and tape in node.tapes for node in facts.graph.nodes)
    known = all(user.op in (Op.WATCH, Op.TAPE_GRADIENT) for user in facts.users(tape))
    return entered and known and not facts.flow.escapes(tape)


def unrecorded_target(gradient: Node, facts: Facts) -> Node | None:
    """Return the step of the target that runs while the tape is not recording."""
    target, _, tape = gradient.inputs
    if not _is_plain(tape, facts):
        return None
    for node in walk(
        target, lambda each: each.inputs if each.op in ops("cast identity") else (), 4
    ):
        is_loss = node.op is Op.CALL and (
            conventions.mentions(node.label, conventions.LOSSES)
            or is_named(node, conventions.LOSSES)
        )
        made_here = node.frame is tape.frame or tape.frame in node.frame.stack()
        if (node.op in _COMPUTES or is_loss) and made_here and tape not in (node.tapes or ()):
            return node
    return None


def unwatched_source(gradient: Node, facts: Facts) -> Node | None:
    """Return a source that is a plain tensor from before the tape, which nothing watches."""
    _, sources, tape = gradient.inputs
    if not _is_plain(tape, facts):
        return None
    watched = {
        facts.traits(each).key
        for user in facts.users(tape)
        if user.op is Op.WATCH
        for each in walk(user.inputs[1], lambda at: at.inputs if at.op not in _COMPUTES else (), 40)
    }
    listed = sources.op is Op.JOIN and not sources.operands
    for source in sources.inputs if listed else (sources,):
        converted = source.op is Op.CAST and (source.label or "").endswith("convert_to_tensor")
        is_tensor = source.op in _MAKES_TENSOR or (
            converted and facts.traits(source.inputs[0]).kind <= Kind.UNKNOWN
        )
        before = tape not in (source.tapes or ())
        is_variable = shapes.unwrap(source).op is Op.WEIGHT
        if is_tensor and before and not is_variable and facts.traits(source).key not in watched:
            return source
    return None
