"""The words by which code can spell some operations, to tell quickly whether it may hold one."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache, cached_property

from gradlint.frameworks import (
    ARRAY_METHODS,
    FUNCTIONS,
    OBJECT_METHODS,
    TORCH_METHODS,
    contracts,
    framework_of,
)
from gradlint.frameworks.python import CONSTANTS, DTYPES, MATH, NUMPY
from gradlint.ops import FINITENESS_TESTS, TRUTHS, Op, of_sort
from gradlint.ops.record import Sort
from gradlint.outline.contents import Contents
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module

# Python's own syntax makes these, so that no word gives them away.
_WORDLESS = (
    (TRUTHS - FINITENESS_TESTS)
    | of_sort(Sort.UNKNOWN, Sort.ARRANGEMENT)
    | {Op.CONSTANT, Op.SIZE, Op.WEIGHT, Op.RANDOM, Op.FINFO, Op.REPLICA_OUTPUT}
    | {Op.RESHAPE, Op.CAST, Op.DETACH, Op.TO_NUMBER, Op.FILL}
    | {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.MATMUL, Op.SUM, Op.SMOOTH, Op.ROUND}
)
_METHODS = TORCH_METHODS.keys() - {"size", "split", "type", "add", "sort"} | {"at"}
_CALLED = re.compile(r"\w+(?=\()|/|\*\*")
_BY_NUMBER = re.compile(r"/ (\d|to_number|size)")
"""Such a division is harmless."""
_OPERATORS = {
    "/": "div",
    "**": "pow",
    "select": "where",
    "switch": "where",
    "differentiated": "derivative",
    "inverse": "atanh",
}


@cache
def _spellings() -> dict[str, set[str]]:
    """Return, for the name of each operation, the last words of the rows that make it."""
    words: dict[str, set[str]] = {
        Op.DERIVATIVE: {*contracts.DIFFERENTIATING_METHODS, "compile"},
        Op.DROP: {contracts.CUSTOM_GRADIENT_CALL},
    }
    made_by: dict[str, list[str]] = {}
    for table in (FUNCTIONS, TORCH_METHODS, ARRAY_METHODS, *OBJECT_METHODS.values()):
        for path, row in table.items():
            if row.framework in (NUMPY, MATH) or path.startswith("builtins."):
                continue
            if row.formula not in made_by:
                made_by[row.formula] = _CALLED.findall(_BY_NUMBER.sub("", row.formula))
            word = path.rpartition(".")[2]
            for name in made_by[row.formula]:
                words.setdefault(_OPERATORS.get(name, name), set()).update((word, f"{word}_"))
    return words


class Vocabulary:
    def __init__(self, operations: Collection[Op]) -> None:
        self.operations = frozenset(operations)
        self.is_complete = self.operations.isdisjoint(_WORDLESS)
        """Whether code that it does not find in is sure to hold none of the operations."""
        self.words = frozenset(word for op in operations for word in _spellings().get(op, ()))

    @cached_property
    def _layers(self) -> frozenset[str]:
        return self.words & contracts.ANNOTATED_LAYERS

    def occurs_in_function(self, function: FunctionOutline, module: Module) -> bool:
        if self not in function.verdicts:
            is_hook = Op.DERIVATIVE in self.operations and function.name in contracts.TRAINING_HOOKS
            annotations = (getattr(it.annotation, "attr", "") for it in function.syntax.args.args)
            function.verdicts[self] = (
                is_hook
                or self.occurs_in(function.contents, module)
                or not self._layers.isdisjoint(annotations)
            )
        return function.verdicts[self]

    def includes(self, function: str) -> bool:
        """Whether the last word of a framework's function is one of these."""
        return function in self.words

    def occurs_in(self, contents: Contents, module: Module) -> bool:
        if not self.operations.isdisjoint(contents.operators):
            return True
        if not self.words.isdisjoint(contents.methods):
            return True
        origins = module.origins
        if self.words.isdisjoint(contents.attributes) and self.words.isdisjoint(
            module.original_names
        ):
            return False
        for reference in contents.references:
            head, dot, _ = reference.partition(".")
            origin = origins.get(head, "")
            word = (reference if dot else origin).rpartition(".")[2]
            if word not in self.words or reference == f"self.{word}":  # a layer called `norm`
                continue
            if framework_of(origin) not in (NUMPY, MATH):  # `math.sqrt` makes no tensor
                return True
        return False


class _AnyTensor(Vocabulary):
    """Finds code that can make a tensor at all: by a framework's function or a tensor's method."""

    def includes(self, function: str) -> bool:
        return function not in DTYPES and function not in CONSTANTS

    def occurs_in(self, contents: Contents, module: Module) -> bool:
        if module.frameworks:
            return True
        on_variables = (
            reference.rpartition(".")[2]
            for reference in contents.references
            if "." in reference and reference.partition(".")[0] not in module.origins
        )
        return any(name.rstrip("_") in _METHODS for name in (*contents.methods, *on_variables))


ANY_TENSOR = _AnyTensor(())


@cache
def vocabulary(operations: frozenset[Op]) -> Vocabulary:
    return Vocabulary(operations)


@cache
def words_for(operations: frozenset[Op]) -> frozenset[str]:
    return frozenset(word for op in operations for word in _spellings().get(op, ()))
