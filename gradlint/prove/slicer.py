"""Turns the nodes inside a cut into terms."""

from __future__ import annotations

import ast
import math

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.singularities import norm_order
from gradlint.analysis.values.solver import branches
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Branch, Kind, Node
from gradlint.ops import COPIES, TRUTHS, VIEWS, Op
from gradlint.ops.formats import FORMATS
from gradlint.ops.intervals import Range
from gradlint.prove.conditions import changed_arguments, limits_of, selected_by
from gradlint.prove.cut import Cut, position
from gradlint.prove.grids import STAND_IN, has_stand_in
from gradlint.prove.making import MISFIT, Maker
from gradlint.prove.numbers import written_number
from gradlint.prove.operations import (
    ALONG_AXIS,
    LOGIC,
    OPERATORS,
    TO_SCALAR,
    discards,
    is_modelled,
    is_one_of,
    variant,
)
from gradlint.prove.terms import Input, Limit, NoProof, Origin, Slice, Sort, Term, constant

_NEEDS_SEVERAL = (Op.VAR, Op.STD, Op.SOFTMAX, Op.LOG_SOFTMAX)
_NEEDS_VECTOR = (Op.NORM, Op.NORMALIZE, Op.COSINE, Op.DISTANCE, Op.LOGSUMEXP)
_REAL_AXIS = "Complex values lie on the real axis."


def slice_of(result: Node, facts: Analysis, cut: Cut) -> Slice:
    slicer = _Slicer(result, facts, cut)
    term = slicer.real(result)
    links = slicer.links
    if facts is cut.claim.facts:
        # A guard that is not modelled would become an input, which the search varies freely.
        if not all(map(slicer.computes, cut.claim.guards)):
            raise NoProof("A guard on its line cannot be written in a script.")
        links = [*branches(cut.claim.operation.branch), *branches(result.branch), *links]
    limits = [*slicer.limits, *limits_of(links, slicer.sliced, cut.claim.dtype)]
    changed = {each.label or "an_argument" for each in changed_arguments(links)}
    return Slice(term, slicer.sources, slicer.notes, limits, changed)


def _takes_known_part(index: Node) -> bool:
    """Tell `x[1:]` and `x[7]` from `x[:, None]` and `x[i]`."""
    written = index.syntax.slice if isinstance(index.syntax, ast.Subscript) else None
    return any(
        bool(part.lower or part.upper or part.step)
        if isinstance(part, ast.Slice)
        else isinstance(part, ast.Constant) and isinstance(part.value, int)
        for part in (ast.walk(written) if written else ())
    )


class _Slicer:
    def __init__(self, result: Node, facts: Analysis, cut: Cut) -> None:
        self._result = result
        self._facts = facts
        self._cut = cut
        self._terms: dict[int, Term] = {}
        self._make = Maker(cut.claim.dtype)
        self.sources: dict[Node, Term] = {}
        self.notes: set[str] = set()
        self.limits: list[Limit] = []
        self.links: list[Branch] = []
        """The conditions of the ways that were followed."""

    def sliced(self, node: Node) -> Term | None:
        """Return the term that the slice has for a value, if it has one."""
        return self._terms.get(self._cut.identities.of(node))

    def computes(self, node: Node) -> bool:
        term = self.sliced(node)
        return term is not None and not isinstance(term, Input)

    def real(self, node: Node) -> Term:
        term = self._term(node, Sort.REAL)
        return self._make.cast(term) if term.sort is Sort.TRUTH else term

    def _truth(self, node: Node) -> Term:
        term = self._term(node, Sort.TRUTH)
        if term.sort is Sort.TRUTH:
            return term
        return self._make.elementwise(Op.NE, term, constant(0), sort=Sort.TRUTH)

    def _term(self, node: Node, wanted: Sort) -> Term:
        identity = self._cut.identities.of(node)
        if identity not in self._terms:
            term = self._number(node) or self._cut.known(node) or self._computed(node, wanted)
            term = self._terms[identity] = term or self._cut.input(node, self._facts, wanted)
            term.name = term.name or node.name
        term = self.sources[node] = self._terms[identity]
        if self._facts.traits(node).dtype == "complex":
            self.notes.add(_REAL_AXIS)
        if node.assumption:
            self._limit(term, node.assumption.values, node.assumption.is_nonzero)
        if node.op is Op.FIXED and isinstance(term, Input) and term.origin is Origin.GRID:
            self.notes.add(
                "A grid is cut down to a few of its elements, a matrix to its first row."
            )
            if self._cut.is_on_diagonal:
                self.notes.add("Each point is paired with itself: the sample is on the diagonal.")
            if has_stand_in(node, self._cut.claim.dtype):
                self.notes.add(f"A size or a limit of a grid that is not known is {STAND_IN}.")
        return term

    def _limit(self, term: Term, range_: Range, is_nonzero: bool) -> None:
        self.limits.append(Limit(term, range_, is_nonzero))
        if isinstance(term, Input):  # so that the search starts from a value that is allowed
            term.range = term.range.intersect(range_)

    def _number(self, node: Node) -> Term | None:
        """Return a literal, or the value of a function of literals."""
        is_truth = self._facts.traits(node).dtype == "bool"
        value = None if is_truth else written_number(node, self._cut.claim.dtype)
        if value is None and node.op not in OPERATORS | {Op.INPUT, Op.MERGE}:
            traits = self._facts.traits(node)
            if traits.is_constant and traits.kind is Kind.NUMBER:
                value = self._facts.bounds(node).range.point
        if value is None:
            return None
        # JAX differentiates `x ** 2` and `x ** 2.0` differently.
        return constant(int(value) if isinstance(node.value, int) and abs(value) < 1e9 else value)

    def _computed(self, node: Node, wanted: Sort) -> Term | None:
        facts, graph, op = self._facts, self._facts.graph, node.op
        default = default_of(node)
        if facts.traits(default).is_constant and facts.traits(default).kind > Kind.NUMBER:
            if default is not node and patterns.number(default) is None:
                return self._term(default, wanted)
        elif not self._cut.may_compute(node, graph):
            return None
        if not is_modelled(node, facts):
            return None
        if op is Op.CONSTANT:
            return None  # a string, or None
        if is_one_of(node, facts):
            self.notes.add("Where the code branches, the slice follows one way.")
            taken = self._cut.branch(node, graph)
            self.links += branches(node.sides[taken], node.branch) if node.sides else ()
            return self._term(node.inputs[taken], wanted)
        if op is Op.BLEND:
            self.notes.add("Dropout and resampling leave each element as it is.")
            return self._term(node.inputs[0], wanted)
        if op is Op.PAD:
            return self._padded(node)
        if op in COPIES or op is Op.FILLED or variant(node) == Op.IDENTITY:
            return self._copy(node, wanted)
        if node.has_other_arguments and op not in (Op.INDEX, Op.JOIN):
            self.notes.add("Arguments that gradlint does not model are left out.")
        if op is Op.INDEX:
            return self._index(node, wanted)
        if op is Op.JOIN:
            parts = tuple(self._make.tensor(self.real(each)) for each in node.inputs)
            length = sum(each.length or 1 for each in parts)
            return parts[0] if len(parts) == 1 else self._make.term(op, *parts, length=length)
        if op in LOGIC:
            return self._logic(node)
        if op in TO_SCALAR or op in ALONG_AXIS:
            return self._along_axis(node)
        return self._elementwise(node)

    def _copy(self, node: Node, wanted: Sort) -> Term:
        facts, source = self._facts, node.inputs[0]
        if facts.traits(node).dtype == "bool":
            return self._truth(source)
        term = self._term(source, wanted)
        if node.op is Op.RESHAPE:
            self.notes.add("Reshaping is left out.")
        if term.sort is Sort.REAL and (dtype := facts.traits(node).dtype) in FORMATS:
            term = self._make.cast(term, dtype)
        if node.op in COPIES - VIEWS and term.sort is Sort.REAL:
            is_plain = isinstance(term, Input) and not term.is_differentiated
            return term if is_plain else self._make.elementwise(Op.DETACH, term)
        return term

    def _padded(self, node: Node) -> Term:
        source, term = node.inputs[0], self.real(node.inputs[0])
        if source.op is Op.FIXED and source.syntax is node.syntax:  # `fftfreq`, which has its 0
            return term
        self.notes.add("Padding is written as `where`, by a mask of the elements that it keeps.")
        return self._where(self._cut.kept(node, self._facts.graph), term, constant(0))

    def _index(self, node: Node, wanted: Sort) -> Term | None:
        whole, index = node.inputs
        if discards(node, self._result, self._facts):
            self.notes.add("Indexing by the mask is written as `where`, which has its gradient.")
            return self._where(self._truth(index), self.real(whole), constant(0))
        at = position(node)
        is_needed = self._cut.must_compute(node, self._facts.graph)
        # To leave out the `[1:]` of `arange(n)[1:]` would put a 0 back.
        is_needed |= self._facts.traits(whole).is_constant and not _takes_known_part(node)
        if at is None and not is_needed:
            return None
        term = self._term(whole, wanted)
        if at is not None and term.length > max(at, 1):
            return self._make.term(Op.INDEX, term, constant(at), sort=term.sort)
        if not is_needed:
            return None
        if selection := selected_by(node, self._facts):
            self.links.append(selection)
        self.notes.add("Indexing is left out: the element that matters is taken to be selected.")
        return term

    def _logic(self, node: Node) -> Term:
        first, *others = map(self._truth, node.inputs)
        if node.op in TO_SCALAR:
            return Term(node.op, (first,), Sort.TRUTH)
        if node.op is Op.NOT:
            return self._make.elementwise(node.op, first, sort=Sort.TRUTH)
        for other in others:
            first = self._make.elementwise(node.op, first, other, sort=Sort.TRUTH)
        return first

    def _along_axis(self, node: Node) -> Term | None:
        op, operands = node.op, [self._make.tensor(self.real(each)) for each in node.inputs]
        if op is Op.MATMUL:
            self.notes.add("A matrix product is reduced to one of its entries.")
            return self._make.term(Op.SUM, self._make.elementwise(Op.MUL, *operands))
        if node.options.pooled and not node.inputs[0].is_part:
            self.notes.add("A pooled or running reduction is reduced to one of its entries.")
        if op in (Op.MAX, Op.MIN) and (mask := node.options.where):
            neutral = constant(-math.inf if op is Op.MAX else math.inf)
            operands = [self._where(self._truth(mask), operands[0], neutral)]
        lengths = {each.length for each in operands}
        shortest = 2 if op in _NEEDS_SEVERAL else int(op in _NEEDS_VECTOR)
        if len(lengths) > 1 or min(lengths) < shortest:
            if self._cut.must_compute(node, self._facts.graph):
                raise NoProof(MISFIT)
            return None
        name = variant(node)
        if name in (Op.NORM, Op.NORMALIZE) and (power := self._order(node)) != 2:
            name, operands = f"p_{name}", [*operands, constant(power)]
        if name in (Op.COSINE, Op.NORMALIZE) and (epsilon := node.options.epsilon):
            name, operands = f"floored_{name}", [*operands, self.real(epsilon)]
        length = operands[0].length if op in ALONG_AXIS else 0
        return self._make.term(name, *operands, length=length)

    def _order(self, node: Node) -> float:
        power = norm_order(node)
        if isinstance(power, Node):
            power = patterns.number(default_of(power))
            if power is None:
                self.notes.add("A norm whose order is not known is Euclidean.")
        return power if isinstance(power, int | float) else 2

    def _elementwise(self, node: Node) -> Term:
        op, inputs = variant(node), node.inputs
        if op == Op.WHERE:
            return self._where(self._truth(inputs[0]), *map(self.real, inputs[1:]))
        if op == Op.CLIP:
            return self._clip(node)
        if op == Op.ANGLE and inputs[0].op is Op.COMPLEX:
            return self._make.elementwise(
                op, *(self._make.tensor(self.real(each)) for each in inputs[0].inputs)
            )
        if op == Op.ANGLE:
            self.notes.add(_REAL_AXIS)
        operands = [self.real(each) for each in inputs]
        is_mask = operands[0].op == Op.CAST and operands[0].operands[0].sort is Sort.TRUTH
        if op == Op.NE and is_mask and patterns.number(inputs[1]) == 0:
            return operands[0].operands[0]
        if op == Op.ANGLE:
            operands.append(self._make.elementwise(Op.MUL, operands[0], constant(0.0)))
        if op in (Op.MAXIMUM, Op.MINIMUM) and operands[0].sort is Sort.NUMBER:
            operands.reverse()
        if op in (Op.ATAN2, Op.HYPOT, Op.XLOGY, Op.IS_CLOSE):
            operands = [self._make.tensor(each) for each in operands]
        return self._make.elementwise(op, *operands, sort=Sort.TRUTH if op in TRUTHS else Sort.REAL)

    def _where(self, condition: Term, then: Term, otherwise: Term) -> Term:
        if otherwise.sort is Sort.NUMBER:
            then = self._make.tensor(then)
        return self._make.elementwise(Op.WHERE, condition, then, otherwise)

    def _clip(self, node: Node) -> Term:
        term = self.real(node.inputs[0])
        bounds = {
            op: self.real(bound)
            for op, bound in zip((Op.MAXIMUM, Op.MINIMUM), node.inputs[1:], strict=True)
            if not default_of(bound).is_none
        }
        if len(bounds) == 2 and all(each.sort is Sort.NUMBER for each in bounds.values()):
            return self._make.elementwise(Op.CLIP, term, *bounds.values())
        for op, bound in bounds.items():
            term = self._make.elementwise(op, term, bound)
        return term
