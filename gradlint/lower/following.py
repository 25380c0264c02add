"""Decides which of the project's own functions a call is followed into."""

from gradlint.frameworks import contracts
from gradlint.lower.values import Function
from gradlint.ops import CLAMPS, ROOTS, SELECTIONS, SINGULAR, Op
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.module import Module
from gradlint.outline.vocabulary import vocabulary

_DEEPEST_CALL = 5
_MOST_NODES_PER_CALL = 600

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
        *(Op.SIGMOID, Op.SOFTMAX, Op.TANH, Op.SOFTPLUS, Op.RELU),
    }
)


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


def is_worth_following(function: Function, checked: Module, depth: int) -> bool:
    outline, level = function.outline, min(depth, _LAST_LEVEL)
    if not _DISPATCHERS.isdisjoint(outline.decorator_names):
        return False
    if outline.name in contracts.CONSTRUCTORS:
        return True
    is_local, size = function.module is checked, outline.contents.size
    longest = (_LONGEST_IN_SAME_FILE if is_local else _LONGEST_IN_OTHER_FILE)[level]
    # A private function is checked through its callers, so it is followed however long it is.
    is_part_of_caller = is_local and outline.is_private and level < _LAST_LEVEL
    if not is_numerical(function):
        longest = _LONGEST_PLUMBING[0 if is_local else level]
    elif is_part_of_caller:
        longest = size
    return size <= longest and not has_custom_gradient(function.module, outline)
