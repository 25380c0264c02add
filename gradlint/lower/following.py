"""Decides which of the project's own functions a call is followed into."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Syntax
from gradlint.lower.values import Function
from gradlint.ops import CLAMPS, ROOTS, SELECTIONS, SINGULAR, Op
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.vocabulary import vocabulary

_DEEPEST_CALL = 5
_MOST_NODES_PER_CALL = 600
LARGEST_GRAPH = 30_000

# Sizes in nodes of the syntax tree, about ten to a line, by how deep the call is.
_LONGEST_IN_SAME_FILE = (300, 200, 120)
_LONGEST_IN_OTHER_FILE = (200, 100, 60)
_LONGEST_PLUMBING = (40, 20, 12)
_LAST_LEVEL = len(_LONGEST_PLUMBING) - 1

_DISPATCHERS = frozenset({"abstractmethod", "contextmanager", "singledispatch", "dispatch"})
_NUMERICAL = (
    SINGULAR
    | CLAMPS
    | SELECTIONS
    | ROOTS
    | {
        *(Op.MUL, Op.ABS, Op.SQUARE, Op.SUM, Op.MEAN, Op.VAR, Op.DETACH, Op.FINFO),
        *(Op.SIGMOID, Op.SOFTMAX, Op.TANH, Op.SOFTPLUS, Op.RELU, Op.AUTOCAST),
    }
)


class Wanted(NamedTuple):
    """What is followed whatever it costs, because a verdict depends on it."""

    calls: Set[Syntax] = frozenset()
    functions: Set[FunctionOutline] = frozenset()
    methods: Mapping[str, Function] = {}
    """What a call of each name on an unknown object is taken to be."""

    def includes(self, function: Function, call: Syntax) -> bool:
        return call in self.calls or function.outline in self.functions


class Budget:
    """Bounds how far one call, with all that it calls in turn, may grow a graph."""

    _size_before = 0

    def allows_call(self, depth: int, graph_size: int) -> bool:
        if depth == 0:
            self._size_before = graph_size
        return depth < _DEEPEST_CALL and graph_size - self._size_before <= _MOST_NODES_PER_CALL


def is_numerical(function: Function) -> bool:
    """Whether a function computes with tensors itself. The rest is plumbing."""
    return vocabulary(_NUMERICAL).occurs_in_function(function.outline, function.module)


def can_follow(function: Function) -> bool:
    """Whether a call computes what the function's body says, with the gradient of that."""
    outline = function.outline
    is_dispatched = not _DISPATCHERS.isdisjoint(outline.decorator_names)
    return not is_dispatched and not has_custom_gradient(function.module, outline)


def is_short(function: Function, checked: Module, depth: int) -> bool:
    """Whether a function is followed at once. Any other is followed once a verdict needs it."""
    outline, level = function.outline, min(depth, _LAST_LEVEL)
    if outline.name in contracts.CONSTRUCTORS:
        return True
    is_local, size = function.module is checked, outline.contents.size
    if not is_numerical(function):
        return size <= _LONGEST_PLUMBING[0 if is_local else level]
    # A private function is checked through its callers, so it is followed however long it is.
    is_part_of_caller = is_local and outline.is_private and level < _LAST_LEVEL
    return (
        is_part_of_caller
        or size <= (_LONGEST_IN_SAME_FILE if is_local else _LONGEST_IN_OTHER_FILE)[level]
    )
