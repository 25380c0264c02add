"""The compiled steps since the last check, kept so that they can be run again.

Only the first holds the weights. A later one refers to the outputs of the step before it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import keystr, tree_flatten, tree_leaves, tree_leaves_with_path

from ..stacks import Stack
from . import marks, private

_BUDGET = 256 << 20
_copied = jax.jit(lambda arrays: [each.copy() for each in arrays])


class Program:
    """A jitted function for one shape of arguments."""

    def __init__(self, function: Any, args: Any, kwargs: Any) -> None:
        self.function = function
        self.jaxpr, donated = private.trace(function.jitted, args, kwargs)
        self.plan = marks.plan(self.jaxpr) if marks.evaluations(self.jaxpr) else None
        self.harmless: set[int] = set()
        """The outputs that have been not finite while the loss and the gradients were."""
        leaves, self.structure = tree_flatten((args, kwargs))
        gone = {id(it) for it, is_gone in zip(self.inputs(leaves), donated) if is_gone}
        self.donated = [index for index, each in enumerate(leaves) if id(each) in gone]
        self.sizes = [
            getattr(each, "size", 0) * 4 if hasattr(each, "dtype") else 0 for each in leaves
        ]

    def inputs(self, leaves: Sequence[Any]) -> list[Any]:
        """Return those of the leaves of a call that are the inputs of its jaxpr."""
        return list(tree_leaves(self.function.dynamic(*self.structure.unflatten(leaves))))

    def names(self, leaves: Sequence[Any]) -> list[str]:
        paths = tree_leaves_with_path(self.function.dynamic(*self.structure.unflatten(leaves)))
        return private.input_names(self.jaxpr) or [f"args{keystr(it[1:])}" for it, _ in paths]

    def call(self, leaves: Sequence[Any]) -> list[Any]:
        args, kwargs = self.structure.unflatten(self.protected(list(leaves)))
        return list(tree_leaves(self.function.jitted(*args, **kwargs)))

    def protected(self, leaves: list[Any]) -> list[Any]:
        """Replace the arrays that a call would delete by copies."""
        places = [index for index in self.donated if isinstance(leaves[index], jax.Array)]
        for index, copy in zip(places, _copied([leaves[at] for at in places]) if places else ()):
            leaves[index] = copy
        return leaves


class Step(NamedTuple):
    program: Program
    inputs: list[Any]
    """Each is a leaf, or the number of an earlier step's output in a tuple."""
    losses: list[Any]
    stack: Stack
    journal_count: int


class Window:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.latest: dict[Program, list[Any]] = {}
        """The outputs of each program's last step."""
        self._places: dict[Program, dict[int, tuple[int, int]]] = {}
        self._known: dict[int, tuple[int, int]] = {}
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size > _BUDGET

    def inputs(self, program: Program, leaves: list[Any]) -> list[Any]:
        """Call this before a step that donates its arguments."""
        known = self._known
        inputs = [known.get(id(each), each) for each in leaves]
        return program.protected(inputs) if program.donated else inputs

    def add(self, step: Step, outputs: list[Any]) -> None:
        number = len(self.steps)
        self.steps.append(step)
        self.latest[step.program] = outputs
        self._known = self._places[step.program] = {
            id(each): (number, index) for index, each in enumerate(outputs)
        }
        if len(self._places) > 1:
            self._known = {key: at for each in self._places.values() for key, at in each.items()}

    def keep(self, step: Step) -> None:
        """The script goes on before this step is checked, and may write into its NumPy arrays."""
        inputs, sizes = step.inputs, step.program.sizes
        for index in [index for index, each in enumerate(inputs) if type(each) is not tuple]:
            if isinstance(inputs[index], np.ndarray):
                inputs[index] = inputs[index].copy()
            self._size += sizes[index] if len(self.steps) > 1 else 0

    def again(self) -> Iterator[tuple[Step, list[Any], list[Any]]]:
        """Yield each step with its leaves and its outputs."""
        outputs: dict[int, list[Any]] = {}
        last: dict[Program, int] = {}
        for number, step in enumerate(self.steps):
            leaves = [outputs[it[0]][it[1]] if type(it) is tuple else it for it in step.inputs]
            is_only = len(self.steps) == 1 and not any(map(is_deleted, self.latest[step.program]))
            outputs[number] = self.latest[step.program] if is_only else step.program.call(leaves)
            outputs.pop(last.get(step.program, -1), None)
            last[step.program] = number
            yield step, leaves, outputs[number]


def is_deleted(value: Any) -> bool:
    return isinstance(value, jax.Array) and bool(value.is_deleted())
