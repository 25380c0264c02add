"""What the transfer rule of each domain is given: one node and the bounds of its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Reaches, Witness
from gradlint.analysis.traits import TraitAnalysis, Traits
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.ops.formats import round_to
from gradlint.ops.intervals import Range
from gradlint.ops.record import Zeros


class Step:
    __slots__ = ("analysis", "inputs", "node", "range", "traits")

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

    @property
    def has_other_derivative(self) -> bool:
        differs = self.framework is not None and self.node.op in self.framework.breaks_in_script
        return differs and self.node.is_scripted

    def operand(self, index: int) -> Traits:
        return self.analysis.of(self.node.inputs[index])

    def constant(self, index: int) -> float | None:
        """Return an operand's value, if it has just one."""
        return self.inputs[index].range.point

    @property
    def is_square(self) -> bool:
        return patterns.squared(self.node, self.analysis) is not None

    @property
    def is_cosine(self) -> bool:
        return patterns.is_cosine(self.node, self.analysis)

    @property
    def varying(self) -> int | None:
        """The operand that `+`, `-`, `*` or `/` shifts or scales, if the other is a constant."""
        op = self.node.op
        if self.constant(1) is not None:
            return 0 if op is not Op.DIV or self.constant(1) else None
        return 1 if self.constant(0) is not None and op is not Op.DIV else None

    @property
    def clamped(self) -> int:
        """The operand of a clamp that is not a bound."""
        return int(self.node.op is not Op.CLIP and self.constant(0) is not None)

    @property
    def clamp_bounds(self) -> list[int]:
        inputs, clamped = self.node.inputs, self.clamped
        return [at for at, each in enumerate(inputs) if at != clamped and not each.is_none]

    def is_floor(self, index: int) -> bool:
        return self.node.op is Op.MAXIMUM or (self.node.op is Op.CLIP and index == 1)

    @property
    def passed_on(self) -> Bounds | None:
        """The operand that the result is 0 with, element by element, and nowhere else."""
        op = self.node.op
        if op is Op.MUL or op is Op.DIV:
            index = 0 if self.is_square else self.varying
            return None if index is None else self.inputs[index]
        is_same = op.record.zeros is Zeros.SAME or (op is Op.POW and self.inputs[1].range.high > 0)
        return self.inputs[0] if is_same else None

    def mapped(self, reaches: Reaches, function: Callable[[float], float]) -> dict[float, Witness]:
        """Carry each point through a function."""
        values = ((function(point), witness) for point, witness in reaches.items())
        return {
            round_to(value, self.traits.dtype) + 0.0: witness  # the sum makes 0.0 of -0.0
            for value, witness in values
            if not math.isnan(value)
        }
