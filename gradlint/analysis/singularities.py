"""The points at which a node has no finite derivative, and whether its framework shows that."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from gradlint.analysis.domains import Bounds
from gradlint.analysis.patterns import number, unwrap
from gradlint.analysis.traits import TraitAnalysis
from gradlint.frameworks.table import Breakage, Framework
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Node
from gradlint.ops import VIEWS, Op
from gradlint.ops.formats import format_of
from gradlint.ops.intervals import INF, Range
from gradlint.ops.singular import Family, Regime

EUCLIDEAN = (None, 2, "fro", "euclidean")
_ORDERS_WITHOUT_ROOT = (1, 0, INF, -INF, "nuc")


class Singularity(NamedTuple):
    """A node, with the `Singular` of its operation's record as it is used there."""

    node: Node
    family: Family
    title: str
    points: tuple[float, ...]
    domain: Range
    order: int
    position: int
    regular: int

    @property
    def operand(self) -> Node:
        return self.node.inputs[self.position]

    @property
    def has_pole(self) -> bool:
        """Whether the value is infinite at the points, as well as the slope."""
        return self.order == 0 and bool(self.points)

    @property
    def edges(self) -> tuple[float | None, float | None]:
        """The singular points that bound the regular values from below and from above, if any."""
        low, high = self.domain[:2]
        lower = [it for it in self.points if it <= low or it < min(self.regular, high)]
        upper = [it for it in self.points if it not in lower]
        return max(lower, default=None), min(upper, default=None)

    def is_excluded_by(self, values: Range) -> bool:
        """Whether the derivative is finite over all of a range."""
        inside = self.domain.low <= values.low and values.high <= self.domain.high
        return inside and not any(values.contains(point) for point in self.points)


def is_plainly_regular(node: Node) -> bool:
    """Whether a literal makes a division or a power harmless, as in `x / 2` and `x ** 2`."""
    last = node.inputs[-1].value
    if not isinstance(last, (int, float)):
        return False
    return last != 0 if node.op is Op.DIV else node.op is Op.POW and last >= 0 and last % 1 == 0


def singularity(
    node: Node, exponent: Bounds | None, order: int, traits: TraitAnalysis
) -> Singularity | None:
    rule, power = node.op.record.singular, None
    if exponent is not None:
        chosen = traits.of(node.inputs[1])
        power = None if chosen.is_chosen else exponent.range.point
        stays_above_one = exponent.range.low >= 1 and exponent.range.point is None
        is_whole = _is_whole(node.inputs[1], traits)
        if power is None and (is_whole or stays_above_one):
            return None
    singular = rule and rule(Regime(format_of(traits.of(node).dtype), order, power))
    return singular and Singularity(node, *singular)


def _is_whole(exponent: Node, traits: TraitAnalysis) -> bool:
    """Whether it holds only whole numbers, as `arange(n).float() + 1` does."""
    source = unwrap(exponent, VIEWS | {Op.INDEX})
    if source.op in (Op.ADD, Op.SUB, Op.MUL) and traits.of(source).is_constant:
        return all(_is_whole(each, traits) for each in source.inputs)
    is_literal = (number(source) or 0.5) % 1 == 0
    return (
        is_literal
        or source.options.whole
        or "int" in (traits.of(it).dtype for it in (exponent, source))
    )


def norm_order(node: Node) -> object:
    """Return the order of a norm; the node that holds it, if the caller may choose."""
    option = node.options.ord
    if option is None:
        return None
    if option.op is Op.TO_NUMBER and option.inputs[0].value == "inf":
        return INF
    return option.value if option.op is Op.CONSTANT else option


def breakage(
    node: Node, framework: Framework, targets: Mapping[str, str], use: Regime, *, discarded: bool
) -> Breakage | None:
    """Return when an operation's gradient is not finite at its singular point; None if never."""
    order = norm_order(node)
    if node.op is Op.NORMALIZE and (orders := framework.finite_normalize_orders):
        return None if order in orders or isinstance(order, Node) else Breakage()
    if (
        use.order > 1
        and node.op in framework.finite_only_once
        and order not in _ORDERS_WITHOUT_ROOT
    ):
        return Breakage()
    if node.op in (Op.COSINE, Op.NORMALIZE) and (epsilon := node.options.epsilon):
        value = number(default_of(epsilon))
        is_zero = value == 0 or (
            value is not None and use.format.floor and value < use.format.smallest / 2
        )
        return Breakage() if is_zero else None
    if node.op in framework.breaks_in_script and node.is_scripted:
        return Breakage()
    if node.op in framework.finite or node.options.finite or order in _ORDERS_WITHOUT_ROOT:
        return None
    if not (order in EUCLIDEAN or isinstance(order, Node)):
        return Breakage()
    fixed_in = node.options.fixed_in
    if fixed_in and is_met(fixed_in, framework, targets):
        return None
    only_if = framework.when_discarded.get(node.op) if discarded else None
    return Breakage(only_if.compiled_by if only_if else None, fixed_in)


def is_met(release: str, framework: Framework, targets: Mapping[str, str]) -> bool:
    """Whether the code need not run on any version before a release."""
    return framework.name in targets and _release(targets[framework.name]) >= _release(release)


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
