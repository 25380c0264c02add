"""What a value is, wherever it is used: its kind, framework, dtype, gradient and identity."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gradlint.frameworks import conventions, differentiates
from gradlint.frameworks.ops import COMPARISONS, NO_GRADIENT, SELECTIONS, TRUTHS, UNKNOWNS, Op, ops
from gradlint.frameworks.python import DTYPES, MATH, NUMPY
from gradlint.frameworks.table import Framework
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Graph, Kind, Node
from gradlint.ir.options import NO_OPTIONS

_LITERALS = ops("constant finfo")
_UNIQUE = ops("input carried weight fixed random merge test tape grad_mode")
_SAME_VALUES = ops("identity detach to_number to_array rebuild cast")
_KEEPS_MASK = _SAME_VALUES | ops("reshape index")
_KEEPS_INTEGERS = _KEEPS_MASK | ops("add sub mul neg abs square sum max min maximum minimum merge")
_KEEPS_NOISE = _KEEPS_MASK | ops("add sub neg mul div join merge")
_COMMUTATIVE = ops("add mul eq ne")
_KNOWN_BY_TEXT = ops("reshape size smooth round")
_SWAPPED = {Op.GT: Op.LT, Op.GE: Op.LE}
_PRECISIONS = ("complex", "float64", "float32", "bfloat16", "float16")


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
    is_learned: bool = False
    is_noisy: bool = False
    is_mask: bool = False
    is_chosen: bool = False
    """A number that the caller may set."""
    ancestry: int = 0
    """The `signature` of the keys of this value and of all that its bounds follow from."""


def _bit(key: int) -> int:
    return 1 << key % 2048


def signature(keys: Iterable[int]) -> int:
    """Return a bit set for some keys. Different keys may share a bit."""
    bits = 0
    for key in keys:
        bits |= _bit(key)
    return bits


def names(node: Node) -> tuple[str, ...]:
    """Return what the author calls a value."""
    label = (node.label,) if node.label and node.op in UNKNOWNS else ()
    return (node.name, *label) if node.name else label


def is_named(node: Node, vocabulary: frozenset[str]) -> bool:
    return _end_in(names(node), vocabulary)


@lru_cache(maxsize=8192)
def _end_in(names: tuple[str, ...], vocabulary: frozenset[str]) -> bool:
    return any(
        conventions.ends_in(name, vocabulary)
        and not conventions.mentions(name, conventions.LOGARITHMS)
        for name in names
    )


def is_named_epsilon(node: Node) -> bool:
    return any(map(conventions.names_epsilon, names(node)))


def data_inputs(node: Node) -> tuple[Node, ...]:
    """Return the inputs whose values flow into a node, without conditions and indices."""
    if node.op in SELECTIONS:
        return node.inputs[1:]
    return node.inputs[:1] if node.op is Op.INDEX else node.inputs


class TraitAnalysis:
    def __init__(self, graph: Graph, watched: set[Node]) -> None:
        self._graph = graph
        self._watched = watched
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

    def key_for(self, description: Hashable) -> int:
        return self._keys.setdefault(description, len(self._keys))

    def difference(self, left: Node, right: Node) -> int:
        """Return the key that `left - right` has or would have."""
        return self.key_for((Op.SUB, self.of(left).key, self.of(right).key))

    def _compute(self, node: Node) -> Traits:
        op, known = node.op, self._known
        if op in _LITERALS:
            value = node.value
            dtype = "complex" if isinstance(value, complex) else None
            dtype = "int" if isinstance(value, int) else dtype
            key = self.key_for((op, value))
            ancestry = 0 if op is Op.CONSTANT else _bit(key)
            return Traits(key, Kind.NUMBER, None, dtype, False, True, ancestry=ancestry)
        inputs = [known[each] for each in data_inputs(node) if not each.is_none]
        if op in UNKNOWNS:
            return self._unknown(node, inputs)
        kind, framework = self._kind(node, inputs)
        dtype = self._dtype(node, inputs)
        key = self._key(node, dtype)
        is_fed = is_noisy = is_chosen = False
        for each in inputs:
            is_fed |= each.has_gradient
            is_noisy |= each.is_noisy
            is_chosen |= each.is_chosen
        ancestry, is_constant = _bit(key), True
        for source in () if op is Op.SIZE else node.inputs:
            ancestry |= known[source].ancestry
            is_constant &= known[source].is_constant
        if op in COMPARISONS:
            ancestry |= _bit(self.difference(*node.inputs))
        is_weight = op is Op.WEIGHT
        is_variable = is_weight or node in self._watched
        has_gradient = is_variable or (
            (is_fed and op not in NO_GRADIENT and builds_graph(node))
            and kind > Kind.ARRAY
            and dtype not in ("int", "bool")
            and node.tapes is not None
        )
        return Traits(
            key,
            kind,
            framework,
            dtype,
            has_gradient,
            is_constant and not is_variable,
            is_weight or _are_learned(inputs),
            (is_noisy and op in _KEEPS_NOISE) or op is Op.RANDOM,
            self._is_mask(node, inputs, dtype),
            is_chosen,
            ancestry,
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
        elif op is Op.CALL and node.framework:
            kind, framework = self._kind(node, inputs)
        elif op is not Op.CARRIED and inputs and kind is None:
            kind = min(max(each.kind for each in inputs), Kind.ARRAY_LIKE)
            kind = min(kind, Kind.UNKNOWN) if op is Op.ATTRIBUTE else kind
        label = node.label or ""
        if kind is None:
            kind = Kind.NUMBER if label.isupper() and len(label) > 2 else Kind.UNKNOWN
        is_mask = is_named(node, conventions.MASKS)
        derived = op in (Op.ATTRIBUTE, Op.CALL) and bool(inputs)
        has_gradient = (
            kind > Kind.ARRAY
            and node.tapes is not None
            and not is_mask
            and not is_named_epsilon(node)
            and label not in conventions.LABELS
            and (not derived or any(each.has_gradient for each in inputs))
        )
        repeatable = label and op in (Op.ATTRIBUTE, Op.CALL)
        key = self.key_for((op, label, *[each.key for each in inputs]) if repeatable else node)
        return Traits(
            key,
            kind,
            framework or _first_framework(inputs),
            node.dtype or (default.dtype if default and default.dtype in _PRECISIONS else None),
            has_gradient or node in self._watched,
            is_constant=derived and all(each.is_constant for each in inputs),
            is_learned=conventions.ends_in(label, conventions.WEIGHTS),
            is_noisy=(op is Op.CALL and conventions.mentions(label, conventions.NOISE))
            or bool(default and default.is_noisy),
            is_mask=is_mask,
            is_chosen=op is not Op.CARRIED and kind <= Kind.UNKNOWN,
            ancestry=_bit(key),
        )

    def _kind(self, node: Node, inputs: Sequence[Traits]) -> tuple[Kind, Framework | None]:
        if node.op is Op.SIZE or node.op is Op.TO_NUMBER or node.framework is MATH:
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

    def _dtype(self, node: Node, inputs: Sequence[Traits]) -> str | None:
        op = node.op
        if op in TRUTHS:
            return "bool"
        if op in (Op.SIZE, Op.INDICES):
            return "int"
        if op is Op.COMPLEX:
            return "complex"
        stated = node.options.dtype
        if stated is not None and (dtype := DTYPES.get(str(default_of(stated).value))):
            return dtype
        if op is Op.CAST and (stated.label == "dtype" if stated else node.label == "type_as"):
            return None
        if op is Op.FIXED and node.label == "builtins.range":
            return "int"
        dtypes = {
            each.dtype for each in inputs if each.kind > Kind.NUMBER or each.dtype == "complex"
        }
        if "complex" in dtypes:
            return None if op in (Op.ABS, Op.NORM, Op.ANGLE, Op.SMOOTH) else "complex"
        if op in _KEEPS_INTEGERS and inputs and {each.dtype for each in inputs} <= {"int", "bool"}:
            if op is Op.CAST and stated is not None:
                return None
            return inputs[0].dtype if op in _KEEPS_MASK else "int"
        if "float32" in dtypes and None in dtypes:
            return None
        return next(filter(dtypes.__contains__, _PRECISIONS), None)

    def _is_mask(self, node: Node, inputs: Sequence[Traits], dtype: str | None) -> bool:
        if dtype == "bool":
            return True
        if node.op in _KEEPS_MASK:
            return bool(inputs) and inputs[0].is_mask
        if node.op is Op.SUB and len(inputs) == 2:
            return node.inputs[0].value == 1 and inputs[1].is_mask
        if node.op is Op.FILL and node.in_place:  # `table = zeros(...)`, then `table[chosen] = 1`
            value, before = node.inputs[1:]
            return value.value in (0, 1) and (inputs[-1].is_mask or before.op is Op.FILLED)
        return node.op in (Op.MUL, Op.MERGE) and all(each.is_mask for each in inputs)

    def _key(self, node: Node, dtype: str | None) -> int:
        op = node.op
        if op in _UNIQUE:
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
        elif op in _COMMUTATIVE:
            keys.sort()
        options = [(name, self.of(option.node).key) for name, option in node.options.passed.items()]
        # The arguments of a reshape are not in the graph, so its text stands in for them.
        if op in _KNOWN_BY_TEXT or node.has_other_arguments:
            return self.key_for((op, node.frame.module.text(node.syntax), *keys))
        stated = [] if node.options is NO_OPTIONS else [node.options.stated]
        return self.key_for((op, *keys, *options, *stated))


def _are_learned(inputs: Sequence[Traits]) -> bool:
    any_learned = False
    for each in inputs:
        if not each.is_constant and each.kind > Kind.NUMBER:
            if not each.is_learned:
                return False
            any_learned = True
    return any_learned


def _first_framework(inputs: Sequence[Traits]) -> Framework | None:
    for each in inputs:
        if each.framework:
            return each.framework
    return None


def builds_graph(node: Node) -> bool:
    """Whether a node is anything but a gradient that is taken as a constant."""
    if node.op is not Op.GRAD:
        return True
    create_graph = node.options.create_graph
    return create_graph is not None and create_graph.value is not False
