"""Chooses the repair for the singular operations that one mask discards."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.gradients.mask_sides import Discarded
from gradlint.analysis.search import reachable
from gradlint.ir.nodes import Node
from gradlint.ops import COMPARISONS, ELEMENTWISE, SIGNS, Op
from gradlint.ops.intervals import INF, exactly
from gradlint.ops.singular import Family
from gradlint.rulebook.guards import guard
from gradlint.rulebook.repairs import Effect, GuardByMask, GuardByTest, Repair, ZeroQuotient

_FILLERS = (1, 0, 2, 0.5, -1, -0.5)
Read = tuple[Node, int]


def guard_discarded(group: Sequence[Discarded], facts: Analysis) -> Repair | None:
    repairs = [_guard_one(each, facts) for each in group]
    present = [each for each in repairs if each is not None]
    if len(present) < len(repairs):
        return None
    each_operand = replace(present[0], also=tuple(present[1:]))
    first = present[0]
    if isinstance(first, GuardByMask) and all(isinstance(it, GuardByMask) for it in present):
        return _on_tested_tensor(first, group, facts, each_operand) or each_operand
    return each_operand


def _on_tested_tensor(
    model: GuardByMask, group: Sequence[Discarded], facts: Analysis, instead: Repair
) -> Repair | None:
    """Guard `x`, if the mask tests it and every operand is written in terms of nothing else."""
    operands = [(each.singularity.node, each.singularity.position) for each in group]
    compared = model.condition.inputs if model.condition.op in COMPARISONS else ()
    for tested in (patterns.unwrap(each, SIGNS) for each in compared):
        found = [_reads(*each, tested, facts) for each in operands]
        reads = list(dict.fromkeys(read for each in found for read in each or ()))
        if not all(found) or reads == operands[:1]:
            continue
        for fill in _FILLERS:
            fixed = {tested: Bounds(exactly(fill))}
            if all(
                it.is_excluded_by(facts.bounds_analysis.under(it.operand, (), fixed).range)
                for it in (each.singularity for each in group)
            ):
                path = {node for each in group for node in each.path}
                path |= {it for node, _ in reads for it in _up_to(node, path, facts)}
                first, *rest = (
                    replace(
                        model,
                        node=node,
                        index=at,
                        fill=fill,
                        path=path,
                        otherwise=None,
                        is_never_zero=False,
                    )
                    for node, at in reads
                )
                return replace(first, also=tuple(rest), instead=instead)
    return None


def _up_to(node: Node, path: set[Node], facts: Analysis) -> list[Node]:
    return reachable(node, lambda at: () if at in path else facts.users(at))


def _reads(node: Node, index: int, tested: Node, facts: Analysis) -> list[Read] | None:
    """Return where an operand reads the tested tensor, or None if it has any other variable."""
    value, syntax = node.inputs[index], node.operand_syntax(index)
    if value is tested:
        return [(node, index)] if isinstance(syntax, ast.Name) else None
    if facts.bounds(value).range.point is not None:
        return []
    if value.op not in ELEMENTWISE or value.syntax is not syntax or value.frame is not node.frame:
        return None
    parts = [_reads(value, at, tested, facts) for at in range(len(value.inputs))]
    return None if None in parts else [read for each in parts for read in each or ()]


def _guard_one(found: Discarded, facts: Analysis) -> Repair | None:
    side, singularity = found.side, found.singularity
    node, index, family = singularity.node, singularity.position, singularity.family
    is_also_kept = found.witness and not found.is_tested and not found.decides_mask
    if family is Family.NORM or (
        is_also_kept and family is not Family.EXPONENTIAL and side.condition
    ):
        # The mask is about something else, so the kept elements need the guard as well.
        return guard(singularity, facts)
    if not found.is_exclusive or facts.traits(singularity.operand).dtype == "complex":
        return None
    if side.condition is None and side.value is node and node.op is Op.DIV:
        cost = "a division by 0 then gives 0 in place of infinity"
        return ZeroQuotient(node, message="skip the division where the divisor is 0", cost=cost)
    if found.decides_mask:
        return None
    own = _by_own_test(found, facts)
    selects_leading_axes = (
        side.mask.in_place
        or side.mask.op is Op.INDEX
        or (side.mask.op is Op.FILL and side.mask.label is None)
    )
    if side.condition is None or not found.is_elementwise or selects_leading_axes:
        return own
    if not side.mask.options.broadcasts and not found.is_tested:
        return own
    return GuardByMask(
        node,
        index,
        singularity.regular,
        side.mask,
        side.condition,
        side.keep_when,
        message="apply the mask to the input too",
        effect=Effect.DISCARDED,
        otherwise=own,
        path=found.path,
        is_never_zero=singularity.points == (0,) and (found.is_tested or singularity.has_pole),
    )


def _by_own_test(found: Discarded, facts: Analysis) -> Repair | None:
    """Return a guard that needs no mask, where it changes no finite value that is kept."""
    singularity = found.singularity
    node, domain = singularity.node, singularity.domain
    if found.side.condition is None and not _is_multiplied_by_operand(node, facts):
        return None  # the mask would no longer see what it replaces
    if not (singularity.has_pole or found.is_tested):
        return None
    is_exact = found.is_tested and found.is_elementwise
    test = GuardByTest(
        node,
        singularity.position,
        singularity.regular,
        message="replace the bad inputs before the operation",
        effect=Effect.DISCARDED,
        cost="" if is_exact else "it also hides a NaN where your mask keeps the element",
        path=found.path,
    )
    if len(singularity.points) == 1 and domain.low == -INF:
        return replace(test, point=singularity.points[0])
    low, high = (
        edge if edge is not None or abs(end) == INF else end
        for edge, end in zip(singularity.edges, domain[:2], strict=True)
    )
    return replace(test, point=None, between=(low, high))


def _is_multiplied_by_operand(node: Node, facts: Analysis) -> bool:
    return any(
        user.op is Op.MUL
        and any(facts.same(each, node.inputs[0]) for each in patterns.factors(user))
        for user in facts.users(node)
    )
