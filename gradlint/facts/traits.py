"""What a value is, wherever it is used: its kind, framework, dtype, gradient and identity."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gradlint.frameworks import conventions, differentiates
from gradlint.frameworks.ops import COMPARISONS, NO_GRADIENT, SELECTIONS, TRUTHS, UNKNOWNS, Op, ops
from gradlint.frameworks.python import DTYPES, MATH, NUMPY
from gradlint.frameworks.table import Framework
from gradlint.graph.decisions import default_of
from gradlint.graph.nodes import Graph, Kind, Node

_UNIQUE = ops("input carried weight fixed random merge test tape grad_mode")
_SAME_VALUES = ops("identity detach to_number to_array rebuild cast")
_KEEPS_MASK = _SAME_VALUES | ops("reshape index")
_KEEPS_INTEGERS = _KEEPS_MASK | ops("add sub mul neg abs square sum max min maximum minimum merge")
_KEEPS_NOISE = _KEEPS_MASK | ops("add sub neg mul div join merge")
_SWAPPED = {Op.GT: Op.LT, Op.GE: Op.LE}
_PRECISIONS = ("complex", "float64", "float32", "bfloat16", "float16")


class Traits(NamedTuple):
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


def signature(keys: Iterable[int]) -> int:
    """Return a bit set for some keys. Different keys may share a bit."""
    bits = 0
    for key in keys:
        bits |= 1 << key % 2048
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
            missing = [each for each in top.inputs if each not in known]
            if missing:
                pending.extend(missing)
            elif pending.pop() not in known:
                known[top] = self._with_ancestry(top, self._compute(top))
        return known[node]

    def key_for(self, description: Hashable) -> int:
        return self._keys.setdefault(description, len(self._keys))

    def difference(self, left: Node, right: Node) -> int:
        """Return the key that `left - right` has or would have."""
        return self.key_for((Op.SUB, self.of(left).key, self.of(right).key))

    def _with_ancestry(self, node: Node, traits: Traits) -> Traits:
        op = node.op
        if op is Op.CONSTANT:
            return traits
        ancestry = 1 << traits.key % 2048
        if op not in UNKNOWNS and op is not Op.SIZE:
            for each in node.inputs:
                ancestry |= self._known[each].ancestry
            if op in COMPARISONS:
                ancestry |= signature([self.difference(*node.inputs)])
        return Traits(*traits[:-1], ancestry)

    def _compute(self, node: Node) -> Traits:
        op = node.op
        if op is Op.CONSTANT or op is Op.FINFO:
            value = node.value
            dtype = "complex" if isinstance(value, complex) else None
            dtype = "int" if isinstance(value, int) else dtype
            return Traits(self.key_for((op, value)), Kind.NUMBER, None, dtype, False, True)
        inputs = [self._known[each] for each in data_inputs(node) if not each.is_none]
        if op in UNKNOWNS:
            return self._unknown(node, inputs)
        kind, framework = self._kind(node, inputs)
        dtype = self._dtype(node, inputs)
        sources = [each for each in inputs if each.has_gradient]
        is_variable = op is Op.WEIGHT or node in self._watched
        has_gradient = is_variable or (
            (bool(sources) and op not in NO_GRADIENT and _builds_graph(node))
            and kind > Kind.ARRAY
            and dtype not in ("int", "bool")
            and node.tapes is not None
        )
        return Traits(
            self._key(node, dtype),
            kind,
            framework,
            dtype,
            has_gradient,
            not is_variable
            and (op is Op.SIZE or all(self._known[each].is_constant for each in node.inputs)),
            op is Op.WEIGHT or _are_learned(inputs),
            op is Op.RANDOM or (op in _KEEPS_NOISE and any(each.is_noisy for each in inputs)),
            self._is_mask(node, inputs, dtype),
            any(each.is_chosen for each in inputs),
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
        return Traits(
            self.key_for((op, label, *(each.key for each in inputs)) if repeatable else node),
            kind,
            framework or next((each.framework for each in inputs if each.framework), None),
            node.dtype or (default.dtype if default and default.dtype in _PRECISIONS else None),
            has_gradient or node in self._watched,
            is_constant=derived and all(each.is_constant for each in inputs),
            is_learned=conventions.ends_in(label, conventions.WEIGHTS),
            is_noisy=(op is Op.CALL and conventions.mentions(label, conventions.NOISE))
            or bool(default and default.is_noisy),
            is_mask=is_mask,
            is_chosen=op is not Op.CARRIED and kind <= Kind.UNKNOWN,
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
        return kind, next((each.framework for each in inputs if each.framework), framework)

    def _dtype(self, node: Node, inputs: Sequence[Traits]) -> str | None:
        op = node.op
        if op in TRUTHS:
            return "bool"
        if op in (Op.SIZE, Op.INDICES):
            return "int"
        if op is Op.COMPLEX:
            return "complex"
        stated = node.option("dtype")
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
        return next((each for each in _PRECISIONS if each in dtypes), None)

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
        keys = [self._known[each].key for each in node.inputs]
        if op in _UNIQUE:
            return self.key_for(node)
        if op in _SAME_VALUES:
            source = self._known[node.inputs[0]]
            if dtype in (source.dtype, None, "float32", "float64") or source.is_mask:
                return source.key
        if (op is Op.MUL and keys[0] == keys[1]) or (op is Op.POW and node.inputs[1].value == 2):
            op, keys = Op.SQUARE, keys[:1]
        elif op in _SWAPPED:
            op, keys = _SWAPPED[op], keys[::-1]
        elif op in (Op.ADD, Op.MUL, Op.EQ, Op.NE):
            keys.sort()
        options = [(name, self.of(option.node).key) for name, option in node.options.items()]
        # The arguments of a reshape are not in the graph, so its text stands in for them.
        if op in (Op.RESHAPE, Op.SIZE, Op.SMOOTH, Op.ROUND) or node.has_other_arguments:
            return self.key_for((op, node.frame.module.text(node.syntax), *keys))
        return self.key_for((op, *keys, *options))


def _are_learned(inputs: Sequence[Traits]) -> bool:
    varying = [each for each in inputs if not each.is_constant and each.kind > Kind.NUMBER]
    return bool(varying) and all(each.is_learned for each in varying)


def _builds_graph(node: Node) -> bool:
    if node.op is not Op.GRAD:
        return True
    create_graph = node.option("create_graph")
    return create_graph is not None and create_graph.value is not False
