"""What a rule yields. Policy weighs and places it, and the engine turns it into a finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from gradlint.frameworks.table import ALWAYS, Breakage, Framework

if TYPE_CHECKING:
    from gradlint.finding import Confidence
    from gradlint.ir.nodes import Node
    from gradlint.reasons import Reason, Site
    from gradlint.rulebook.repairs import Repair


@dataclass(frozen=True)
class Message:
    """Reads "`cause`, so `outcome` when `trigger`." Code is quoted in backticks."""

    trigger: str
    _: KW_ONLY
    outcome: str = "the gradient is NaN"
    cause: str = ""
    link: str = ""
    """What the trigger does to the marked code, if that has none of the trigger's names."""
    breakage: Breakage = ALWAYS
    """The mode or the versions of `framework` that it holds for."""
    framework: Framework | None = None

    def __str__(self) -> str:
        compiled_by, fixed_in = self.breakage
        parts = (
            self.cause and f"{self.cause}, so",
            self.outcome,
            compiled_by and f"under {compiled_by}",
            f"in {self.framework.title} before {fixed_in}" if fixed_in and self.framework else "",
            f"when {self.trigger}{self.link and f', which makes {self.link}'}.",
        )
        text = " ".join(filter(None, parts))
        return text[0].upper() + text[1:]


@dataclass(frozen=True)
class Hazard:
    node: Node
    """The operation to underline."""
    message: Message | str
    _: KW_ONLY
    reasons: Sequence[Reason] = ()
    """Why the singular value occurs, and what speaks against that. They decide the confidence."""
    confidence: Confidence | None = None
    """The most that it can get, for a rule that gives no reasons."""
    trigger: str = ""
    """The input that breaks it, if not in the words of the message."""
    label: str = ""
    """A few words to print under the code."""
    evidence: Sequence[tuple[Node, str]] = ()
    """The steps of the trace. A hazard is reported in the innermost call that holds them all."""
    repair: Repair | None = None
    advice: str = ""
    """A sentence to add to the message when there is no fix."""
    operation: Node | None = None
    """The singular operation, if it is not `node`."""
    poisons: Node | None = None
    """If it has no gradient itself, the value with one that it makes NaN."""
    covers: Sequence[Node] = ()
    """Other operations that this hazard accounts for."""
    assumption: tuple[str, Site] | None = None
    """An `assume` that would rule it out, and where its subject is read."""
    follows: Sequence[Node] = ()
    """Earlier operations that the same zero passes through, whose own hazard is the cause."""

    @property
    def quoted_trigger(self) -> str:
        return self.message.trigger if isinstance(self.message, Message) else ""
