"""What a value is, wherever it is used: its kind, framework, dtype, gradient and identity."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from gradlint.analysis.dtypes import PRECISIONS, cast_by_autocast, dtype_of
from gradlint.frameworks import differentiates
from gradlint.frameworks.python import MATH, NUMPY
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Graph, Kind, Node
from gradlint.ir.options import NO_OPTIONS
from gradlint.ops import (
    ARITHMETIC,
    COMPARISONS,
    COPIES,
    GRADIENTS,
    NO_GRADIENT,
    SELECTIONS,
    UNKNOWNS,
    Op,
)
from gradlint.ops.record import Identity
from gradlint.reasons import Guesser, Occurrence, Reason, Role, Why

_SAME_VALUES = COPIES - {Op.RESHAPE}
_GIVE_NUMBERS = frozenset({Op.SIZE, Op.TO_NUMBER, Op.CONTAINS})
_KEEPS_MASK = COPIES | {Op.INDEX}
_KEEPS_NOISE = _KEEPS_MASK | ARITHMETIC | {Op.JOIN, Op.MERGE}
_SWAPPED = {Op.GT: Op.LT, Op.GE: Op.LE}
_SIGNATURE_BITS = 2048


@dataclass(slots=True)
class Traits:
    key: int
    """Equal for nodes that are sure to hold equal values, and above the keys of their inputs."""
    kind: Kind
    framework: Framework | None
    dtype: str | None
    has_gradient: bool
    is_constant: bool = False
    """Made only of constants and random noise."""
    learned: Reason | None = None
    """Why it is made only of trained weights, which are seldom exactly anything."""
    is_noisy: bool = False
    is_mask: bool = False
    is_chosen: bool = False
    """A number that the caller may set."""
    ancestry: int = 0
    """The `signature` of the keys of this value and of all that its bounds follow from."""
    latest: int = 0
    """The highest of those keys. In a long function the signature is full, and this still tells."""
    presumed: Reason | None = None
    """The guess from a name, if that is all that shows it to have no gradient."""

    @property
    def may_have_gradient(self) -> bool:
        return self.has_gradient or self.presumed is not None


def _bit(key: int) -> int:
    return 1 << key % _SIGNATURE_BITS


def signature(keys: Iterable[int]) -> int:
    """Return a bit set for some keys. Different keys may share a bit."""
    bits = 0
    for key in keys:
        bits |= _bit(key)
    return bits


def known_inputs(node: Node) -> tuple[Node, ...]:
    """Return the inputs that a node is computed from in a known way."""
    return () if node.op in UNKNOWNS or node.op is Op.SIZE else node.inputs


def data_inputs(node: Node) -> tuple[Node, ...]:
    """Return the inputs whose values flow into a node, without conditions and indices."""
    if node.op in SELECTIONS:
        return node.inputs[1:]
    return node.inputs[:1] if node.op is Op.INDEX else node.inputs


def _conditions_of(node: Node) -> Iterator[Node]:
    """Yield `m` for `where(m, a, b)`, `x.masked_fill(m[:, None], 0)` and `~m`."""
    is_inverted = node.op is Op.NOT and isinstance(getattr(node.syntax, "op", None), ast.Invert)
    if node.op is Op.WHERE or is_inverted or (node.op is Op.FILL and node.label):
        condition = node.inputs[0]
        while condition.op is Op.RESHAPE:
            condition = condition.inputs[0]
        yield condition


class TraitAnalysis:
    def __init__(self, graph: Graph, guesser: Guesser, precision: str | None = None) -> None:
        self._precision = precision
        self._graph = graph
        self._guesser = guesser
        self.doubts: dict[Node, Reason | None] = {}
        """For each mask, why it is seldom empty. That is the same under any conditions."""
        self.watched = {
            tensor
            for node in graph.nodes
            if node.op is Op.WATCH
            for watched in node.inputs[1:]
            for tensor in (watched.inputs if watched.op is Op.JOIN else (watched,))
        }
        self.conditions = {each for node in graph.nodes for each in _conditions_of(node)}
        """The values whose use shows them to be masks."""
        self._known: dict[Node, Traits] = {}
        self._keys: dict[Hashable, int] = {}

    def of(self, node: Node) -> Traits:
        known = self._known
        if node in known:
            return known[node]
        pending = [node]
        while pending:  # not recursive, since a long function is a deep graph
            top = pending[-1]
            for each in top.inputs:
                if each not in known:
                    pending.append(each)
            if pending[-1] is top and pending.pop() not in known:
                known[top] = self._compute(top)
        return known[node]

    def guess(
        self, node: Node, role: Role, says: Occurrence = Occurrence.UNLIKELY
    ) -> Reason | None:
        """Return a reason, if what the author calls a value suggests a role."""
        return Why.NAME.at(node, role)._replace(says=says) if self._guesser(node, role) else None

    def may_depend(self, node: Node, source: Node) -> bool:
        """False only if `node` is sure not to be computed from `source`."""
        return bool(self.of(node).ancestry & _bit(self.of(source).key))

    def key_for(self, description: Hashable) -> int:
        return self._keys.setdefault(description, len(self._keys))

    def difference(self, left: Node, right: Node) -> int:
        """Return the key that `left - right` has or would have."""
        return self.key_for((Op.SUB, self.of(left).key, self.of(right).key))

    def _compute(self, node: Node) -> Traits:
        op, known = node.op, self._known
        if op is Op.CONSTANT or op is Op.FINFO:
            value = node.value
            dtype = "complex" if isinstance(value, complex) else None
            dtype = "int" if isinstance(value, int) else dtype
            key = self.key_for((op, value))
            ancestry = 0 if op is Op.CONSTANT else _bit(key)
            return Traits(key, Kind.NUMBER, None, dtype, False, True, ancestry=ancestry, latest=key)
        if node in self._graph.counts:
            key = self.key_for(node)
            return Traits(
                key, Kind.NUMBER, None, None, False, is_chosen=True, ancestry=_bit(key), latest=key
            )
        inputs = [known[each] for each in data_inputs(node) if not each.is_none]
        if op in UNKNOWNS:
            return self._unknown(node, inputs)
        kind, framework = self._kind(node, inputs)
        dtype = dtype_of(node, inputs) or (self._precision if kind > Kind.ARRAY else None)
        key = self._key(node, dtype)
        is_fed = is_noisy = is_chosen = False
        presumed = None
        for each in inputs:
            presumed = presumed or each.presumed
            is_fed |= each.has_gradient
            is_noisy |= each.is_noisy
            is_chosen |= each.is_chosen
        ancestry, latest, is_constant = _bit(key), key, True
        for source in () if op is Op.SIZE else node.inputs:
            earlier = known[source]
            ancestry |= earlier.ancestry
            is_constant &= earlier.is_constant
            if earlier.latest > latest:
                latest = earlier.latest
        if op in COMPARISONS:
            difference = self.difference(*node.inputs)
            ancestry, latest = ancestry | _bit(difference), max(latest, difference)
        is_weight = op is Op.WEIGHT
        is_variable = is_weight or node in self.watched
        is_weight &= is_constant or not node.options.of_data
        passes = (
            op not in NO_GRADIENT
            and node.builds_graph
            and kind > Kind.ARRAY
            and dtype not in ("int", "bool")
            and node.tapes is not None
        )
        has_gradient = is_variable or (is_fed and passes)
        return Traits(
            key,
            kind,
            framework,
            dtype,
            has_gradient,
            is_constant and not is_variable,
            Why.TRAINED_WEIGHT.at(node)
            if is_weight
            else None
            if op in GRADIENTS
            else _learned(inputs),
            (is_noisy and op in _KEEPS_NOISE) or op is Op.RANDOM,
            self._is_mask(node, inputs, dtype),
            is_chosen,
            ancestry,
            latest,
            presumed if passes and not has_gradient else None,
        )

    def _unknown(self, node: Node, inputs: Sequence[Traits]) -> Traits:
        op = node.op
        hinted, framework = self._graph.hints.get(node, (None, None))
        default = inputs[0] if inputs and op in (Op.INPUT, Op.CARRIED) else None
        kind = node.kind if node.kind is not None else hinted
        if op is Op.CARRIED and default and default.kind > Kind.NUMBER:
            kind, framework = default.kind, default.framework
        elif op is Op.INPUT and default and node.kind is not Kind.TENSOR:
            kind = default.kind
        elif op in (Op.CALL, Op.INPUT) and node.framework:
            kind, framework = self._kind(node, inputs)
        elif op is not Op.CARRIED and inputs and kind is None:
            kind = min(max(each.kind for each in inputs), Kind.ARRAY_LIKE)
            kind = min(kind, Kind.UNKNOWN) if op is Op.ATTRIBUTE else kind
        label = node.label or ""
        kind = Kind.UNKNOWN if kind is None else kind
        is_watched = node in self.watched
        is_boolean = node.dtype == "bool" or (node in self.conditions and kind is not Kind.NUMBER)
        named_mask = None if is_watched else self.guess(node, Role.MASK)
        is_mask = bool(named_mask) or (is_boolean and not is_watched)
        derived = op in (Op.ATTRIBUTE, Op.CALL) and bool(inputs)
        passes = (
            kind > Kind.ARRAY
            and node.tapes is not None
            and not is_boolean
            and not self.guess(node, Role.EPSILON)
        )
        presumed = next(filter(None, (each.presumed for each in inputs)), None) if derived else None
        if not derived or any(each.has_gradient for each in inputs):
            presumed = named_mask or self.guess(node, Role.DATA)
            has_gradient = passes and not presumed
        else:
            has_gradient = False
        dtype = node.dtype or (default.dtype if default and default.dtype in PRECISIONS else None)
        if has_gradient and not dtype:
            dtype = (cast_by_autocast(node) if node.autocast else None) or self._precision
        repeatable = label and op in (Op.ATTRIBUTE, Op.CALL)
        key = self.key_for((op, label, *[each.key for each in inputs]) if repeatable else node)
        return Traits(
            key,
            kind,
            framework or _first_framework(inputs),
            dtype,
            has_gradient or is_watched,
            is_constant=derived and all(each.is_constant for each in inputs),
            is_noisy=bool(default and default.is_noisy),
            is_mask=is_mask,
            is_chosen=op is not Op.CARRIED and kind <= Kind.UNKNOWN,
            ancestry=_bit(key),
            latest=key,
            presumed=presumed if passes and not is_watched else None,
        )

    def _kind(self, node: Node, inputs: Sequence[Traits]) -> tuple[Kind, Framework | None]:
        if node.op in _GIVE_NUMBERS or node.framework is MATH:
            return Kind.NUMBER, None
        if differentiates(node.framework):
            return Kind.TENSOR, node.framework
        kinds = [each.kind for each in inputs]
        if node.framework is NUMPY or node.op is Op.TO_ARRAY:
            scalar = node.op is not Op.FIXED and set(kinds) == {Kind.NUMBER}
            return Kind.NUMBER if scalar else Kind.ARRAY, None
        hinted, framework = self._graph.hints.get(node, (None, None))
        kind = max(kinds, default=Kind.NUMBER)
        if hinted is not None and kind >= Kind.UNKNOWN:
            kind = max(kind, hinted)
        elif kind is Kind.UNKNOWN and node.label and node.op is not Op.ABS:
            kind = (
                Kind.ARRAY_LIKE
                if getattr(node.syntax, "func", None) and "." not in node.label
                else kind
            )
        return kind, _first_framework(inputs) or framework

    def _is_mask(self, node: Node, inputs: Sequence[Traits], dtype: str | None) -> bool:
        if dtype == "bool":
            return True
        if node.op in _KEEPS_MASK:
            return bool(inputs) and inputs[0].is_mask
        if node.op is Op.PAD:  # `triu(ones(n, n))`
            return inputs[0].is_mask or [each.value for each in node.inputs[0].inputs] == [1]
        if node.op is Op.SUB and len(inputs) == 2:
            return node.inputs[0].value == 1 and inputs[1].is_mask
        if node.op is Op.FILL and node.in_place:  # `table = zeros(...)`, then `table[chosen] = 1`
            value, before = node.inputs[1:]
            return value.value in (0, 1) and (inputs[-1].is_mask or before.op is Op.FILLED)
        return node.op in (Op.MUL, Op.MERGE) and all(each.is_mask for each in inputs)

    def _key(self, node: Node, dtype: str | None) -> int:
        op, identity = node.op, node.op.record.identity
        if identity is Identity.NEVER:
            return self.key_for(node)
        keys = [self._known[each].key for each in node.inputs]
        if op in _SAME_VALUES:
            source = self._known[node.inputs[0]]
            if dtype in (source.dtype, None, "float32", "float64") or source.is_mask:
                return source.key
        if (op is Op.MUL and keys[0] == keys[1]) or (op is Op.POW and node.inputs[1].value == 2):
            op, keys = Op.SQUARE, keys[:1]
        elif op in _SWAPPED:
            op, keys = _SWAPPED[op], keys[::-1]
        elif identity is Identity.BY_UNORDERED_INPUTS:
            keys.sort()
        if identity is Identity.BY_TEXT or node.has_other_arguments:
            return self.key_for((op, node.frame.module.text(node.syntax), *keys))
        if node.options is NO_OPTIONS:
            return self.key_for((op, *keys))
        passed = [(name, self.of(each.node).key) for name, each in node.options.passed.items()]
        return self.key_for((op, *keys, *passed, node.options.stated))


def _learned(inputs: Sequence[Traits]) -> Reason | None:
    reason = None
    for each in inputs:
        if not each.is_constant and each.kind > Kind.NUMBER and not (reason := each.learned):
            break
    return reason


def _first_framework(inputs: Sequence[Traits]) -> Framework | None:
    for each in inputs:
        if each.framework:
            return each.framework
    return None
