"""The compiled steps since the last check, kept so that they can be run again.

Only the first holds the weights. A later one refers to the outputs of the step before it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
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
        self.plan = marks.plan(self.jaxpr)
        self.stack: Stack = ()
        """Where it was last called."""
        self.harmless: set[int] = set()
        """The outputs that have been not finite while the loss and the gradients were."""
        leaves, self.structure = tree_flatten((args, kwargs))
        gone = {id(it) for it, is_gone in zip(self.inputs(leaves), donated) if is_gone}
        self.donated = {index for index, each in enumerate(leaves) if id(each) in gone}
        self.places = [(self, index) for index in range(len(self.jaxpr.out_avals))]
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
        args, kwargs = self.structure.unflatten(self.protected(list(leaves), range(len(leaves))))
        return list(tree_leaves(self.function.jitted(*args, **kwargs)))

    def protected(self, leaves: list[Any], among: Iterable[int]) -> list[Any]:
        """Replace the arrays that a call would delete by copies."""
        places = [at for at in among if at in self.donated and isinstance(leaves[at], jax.Array)]
        for index, copy in zip(places, _copied([leaves[at] for at in places]) if places else ()):
            leaves[index] = copy
        return leaves


class Step(NamedTuple):
    program: Program
    inputs: list[Any]
    """Each is a leaf, or a tuple of a program and the index of one of its latest outputs."""
    losses: list[Any]
    stack: Stack
    journal_count: int


class Window:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.latest: dict[Program, list[Any]] = {}
        """The outputs of each program's last step."""
        self.size = 0
        self._held: dict[int, list[tuple[list[Any], int]]] = {}
        self._known: dict[int, tuple[Program, int]] = {}

    @property
    def is_full(self) -> bool:
        return self.size > _BUDGET

    def inputs(self, leaves: list[Any]) -> tuple[list[Any], list[int]]:
        """Return the inputs of a step, and the indices of those that no earlier step made."""
        inputs = list(map(self._known.get, map(id, leaves), leaves))
        return inputs, [index for index, each in enumerate(inputs) if type(each) is not tuple]

    def add(self, step: Step, outputs: list[Any]) -> None:
        self.steps.append(step)
        self.latest[step.program] = outputs
        self._known = {}
        for program, latest in self.latest.items():
            self._known.update(zip(map(id, latest), program.places))

    def keep(self, step: Step, fresh: list[int]) -> None:
        """The script goes on before this step is checked, and may write into its NumPy arrays."""
        inputs, sizes = step.inputs, step.program.sizes
        for index in fresh:
            if type(inputs[index]) is np.ndarray:
                inputs[index] = inputs[index].copy()
            else:
                self._held.setdefault(id(inputs[index]), []).append((inputs, index))
        if len(self.steps) > 1:
            self.size += sum(map(sizes.__getitem__, fresh))

    def spare(self, program: Program, leaves: list[Any]) -> None:
        """Copy the inputs of earlier steps that a call is about to donate."""
        places = [at for at in program.donated if id(leaves[at]) in self._held]
        copies = program.protected(list(leaves), places)
        for at in places:
            for inputs, index in self._held.pop(id(leaves[at]), ()):
                inputs[index] = copies[at]

    def again(self) -> Iterator[tuple[Step, list[Any], list[Any]]]:
        """Yield each step with its leaves and its outputs."""
        latest: dict[Program, list[Any]] = {}
        for step in self.steps:
            program = step.program
            leaves = [latest[it[0]][it[1]] if type(it) is tuple else it for it in step.inputs]
            is_only = len(self.steps) == 1 and not any(map(is_deleted, self.latest[program]))
            if any(map(is_deleted, leaves)):
                return
            latest[program] = self.latest[program] if is_only else program.call(leaves)
            yield step, leaves, latest[program]


def is_deleted(value: Any) -> bool:
    return isinstance(value, jax.Array) and bool(value.is_deleted())
