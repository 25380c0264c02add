"""What a rule yields. The engine decides where it is reported, and turns it into a finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from gradlint.finding import Confidence

if TYPE_CHECKING:
    from gradlint.ir.nodes import Node
    from gradlint.rulebook.repairs import Repair


@dataclass(frozen=True)
class Hazard:
    node: Node
    """The operation to underline."""
    message: str
    _: KW_ONLY
    confidence: Confidence = Confidence.MEDIUM
    trigger: str = ""
    """The input that breaks it."""
    label: str = ""
    """A few words to print under the code."""
    evidence: Sequence[tuple[Node, str]] = ()
    """The steps of the trace. A hazard is reported in the innermost call that holds them all."""
    repair: Repair | None = None
    advice: str = ""
    """A sentence to add to the message when there is no fix."""
    operation: Node | None = None
    """The singular operation, if it is not `node`."""
    covers: Sequence[Node] = ()
    """Other operations that this hazard accounts for."""
    follows: Sequence[Node] = ()
    """Earlier operations that the same zero passes through, whose own hazard is the cause."""
