"""A generated program, as a tree of operations that can be written out in many styles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property


class Sort(Enum):
    """What a term computes. Each row of a tensor is one sample, and no operation mixes rows."""

    NUMBER = ((), False)
    VECTORS = ((3,), False)
    SCALARS = ((1,), False)
    VECTOR_MASK = ((3,), True)
    SCALAR_MASK = ((1,), True)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.value[0]

    @property
    def is_mask(self) -> bool:
        return self.value[1]


@dataclass(frozen=True)
class Term:
    """An expression over full module paths, in which `_0`, `_1` and `_2` are the operands."""

    spelling: str
    sort: Sort
    operands: tuple[Term, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:  # shared operands would make it exponential otherwise
        return hash((self.spelling, self.operands))

    def walk(self) -> Iterator[Term]:
        """Yield each use of each term, operands first. A shared term is entered once."""
        entered: set[Term] = set()

        def visit(term: Term) -> Iterator[Term]:
            if term not in entered:
                entered.add(term)
                for operand in term.operands:
                    yield from visit(operand)
            yield term

        return visit(self)

    def replacing(self, old: Term, new: Term) -> Term:
        if self == old:
            return new
        return replace(self, operands=tuple(each.replacing(old, new) for each in self.operands))


INPUTS = tuple(Term(name, Sort.VECTORS) for name in ("a", "b", "c"))


def number(value: float) -> Term:
    return Term(repr(value), Sort.NUMBER)


def simpler(term: Term) -> Iterator[Term]:
    """Yield terms with fewer operations: a part of it, or it with one operation left out."""
    parts = [each for each in dict.fromkeys(term.walk()) if each.operands]
    yield from (each for each in parts[:-1] if not each.sort.is_mask)
    for part in reversed(parts[:-1]):
        for stand_in in (*INPUTS, *part.operands):
            if stand_in.sort is part.sort:
                yield term.replacing(part, stand_in)
