"""What a rule for evidence is given: one node and the bounds of its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from gradlint.facts.evidence import LARGEST_EPSILON, NOTHING, Bounds, Cause, Reaches, Witness
from gradlint.facts.ranges import Range, round_to
from gradlint.facts.shapes import unwrap
from gradlint.facts.traits import TraitAnalysis, Traits
from gradlint.finding import Confidence
from gradlint.frameworks.ops import COPIES, Op
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Node


class Step:
    """One node, the bounds of its inputs, and its own range."""

    def __init__(
        self, node: Node, inputs: Sequence[Bounds], range_: Range, analysis: TraitAnalysis
    ) -> None:
        self.node = node
        self.inputs = inputs
        self.range = range_
        self.analysis = analysis
        self.traits = analysis.of(node)

    @property
    def framework(self) -> Framework | None:
        return self.traits.framework or self.node.frame.module.framework

    def operand(self, index: int) -> Traits:
        return self.analysis.of(self.node.inputs[index])

    def result(self, reaches: Reaches = NOTHING, **flags: Any) -> Bounds:
        return Bounds(self.range, reaches, **flags)

    def zero(self, witness: Witness | None, **flags: Any) -> Bounds:
        return self.result({0.0: witness} if witness else NOTHING, **flags)

    def mapped(self, reaches: Reaches, function: Callable[[float], float]) -> dict[float, Witness]:
        """Carry each point through a function."""
        moved = {}
        for point, witness in reaches.items():
            try:
                value = function(point)
            except (ValueError, OverflowError, ZeroDivisionError):
                continue
            if not math.isnan(value):
                moved[round_to(value, self.traits.dtype) + 0.0] = witness
        return moved

    def constant(self, index: int) -> float | None:
        """Return an operand's value, if it has just one."""
        return self.inputs[index].range.point

    def lost(self, index: int) -> Witness | None:
        """Return evidence if a constant operand holds an epsilon that its rounding takes away."""
        node = self.node.inputs[index]
        written = self.inputs[index].written
        rounded = self.constant(index)
        if written is None or rounded is None or written == rounded or rounded % 1:
            return None
        epsilon = abs(written - rounded)
        # A coefficient such as 0.99999999999980993 was never meant as a margin.
        is_long_literal = (
            unwrap(node, COPIES | {Op.FILLED}).op is Op.CONSTANT
            and rounded
            and len(repr(written)) > 14
        )
        if epsilon > LARGEST_EPSILON or abs(rounded) > 16 or is_long_literal:
            return None
        unsure = self.traits.dtype is None and node.frame.module.mentions_double_precision
        confidence = Confidence.LOW if unsure else Confidence.HIGH
        return Witness(Cause.EPSILON, self.node, confidence, rounded, lost_epsilon=node)
