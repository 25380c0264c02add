"""What the branches and assertions on a slice's way demand of its inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.search import nearby
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Branch, Node
from gradlint.ops import COPIES, UNKNOWNS, Op, of_sort
from gradlint.ops import record as records
from gradlint.ops.intervals import NON_ZERO, ZERO
from gradlint.prove.grids import function_name
from gradlint.prove.making import Maker
from gradlint.prove.numbers import default_number
from gradlint.prove.operations import variant
from gradlint.prove.terms import Limit, NoProof, Sort, Term, constant, inputs_of

Sliced = Callable[[Node], Term | None]

_TESTS = of_sort(records.Sort.COMPARISON, records.Sort.FINITENESS_TEST)
# No reduction: `if mask.any():` is about the batch, and says nothing of one sample.
_ELEMENTWISE = of_sort(records.Sort.ELEMENTWISE) - {Op.CLIP} | _TESTS
_DEEPEST = 6


def limits_of(links: Iterable[Branch], sliced: Sliced, dtype: str) -> Iterator[Limit]:
    """Yield the conditions that can be computed from the slice's own terms."""
    for link in links:
        for condition, holds in _parts(link.condition, link.holds):
            term = _term(condition, sliced, dtype, _DEEPEST)
            # A way that the defaults do not take is stated as an assumption instead.
            if term and any(each.is_free for each in inputs_of(term)):
                yield Limit(term, NON_ZERO if holds else ZERO)


def changed_arguments(links: Iterable[Branch]) -> set[Node]:
    """Return the arguments that must leave their defaults for the conditions to hold."""
    return {
        each
        for link in links
        if not link.by_default
        for each in nearby(link.condition, lambda at: () if at.op in UNKNOWNS else at.inputs)
        if default_of(each) is not each
    }


def selected_by(index: Node, facts: Analysis) -> Branch | None:
    """Return what holds of each element of `x[mask]` and `x[mask.nonzero()]`."""
    chooser = patterns.unwrap(index.inputs[1])
    if chooser.op is Op.INDICES and function_name(chooser) in ("nonzero", "where"):
        return Branch(chooser.inputs[0], True, True, None)
    return Branch(chooser, True, True, None) if facts.traits(chooser).dtype == "bool" else None


def _parts(condition: Node, holds: bool) -> Iterator[tuple[Node, bool]]:
    """Split a condition into those that follow from it for each element."""
    if condition.op is Op.NOT:
        yield from _parts(condition.inputs[0], not holds)
    elif condition.op in ((Op.AND, Op.ALL) if holds else (Op.OR, Op.ANY)):
        for each in condition.inputs:
            yield from _parts(each, holds)
    else:
        yield condition, holds


def _term(node: Node, sliced: Sliced, dtype: str, depth: int) -> Term | None:
    if found := sliced(node):
        return found
    if depth and node.op in COPIES:
        return _term(node.inputs[0], sliced, dtype, depth - 1)
    if depth and node.op in _ELEMENTWISE and node.op.record.value:
        operands = [_term(each, sliced, dtype, depth - 1) for each in node.inputs]
        sort = Sort.TRUTH if node.op in _TESTS else Sort.REAL
        try:
            known = [each for each in operands if each]
            whole = len(known) == len(operands)
            return Maker(dtype).elementwise(variant(node), *known, sort=sort) if whole else None
        except NoProof:
            return None
    number = default_number(node, dtype)
    return None if number is None else constant(number)
