"""The framework-neutral operations that every spelling is lowered to: one record for each.

A record in one of the modules below makes a member of `Op`, and joins the groups that it fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from gradlint.ops import arithmetic, autodiff, linalg, logic, reductions, structure, transcendental
from gradlint.ops.record import Operation, Sort
from gradlint.ops.singular import Family

_RECORDS = {
    name: record
    for module in (structure, arithmetic, transcendental, reductions, linalg, logic, autodiff)
    for name, record in vars(module).items()
    if isinstance(record, Operation)
}

if TYPE_CHECKING:  # It cannot see the members of an enumeration that is built at run time.

    class _Members(type):
        def __getattr__(cls, name: str) -> Op: ...
        def __iter__(cls) -> Iterator[Op]: ...

    class Op(str, metaclass=_Members):
        name: str
        value: str
        record: Operation

else:
    Op = StrEnum("Op", {name: each.name for name, each in _RECORDS.items()}, module=__name__)
    Op.__doc__ = "The kind of a node. Its inputs are the operands of the function of that name."
    for _op in Op:
        _op.record = _RECORDS[_op.name]


def those(test: Callable[[Operation], object]) -> frozenset[Op]:
    return frozenset(op for op in Op if test(op.record))


def of_sort(*sorts: Sort) -> frozenset[Op]:
    return those(lambda record: record.sort in sorts)


def singular_operations(*families: Family) -> frozenset[Op]:
    """Return the operations that can be singular in one of some ways, or in any."""
    return those(lambda record: record.families & set(families or Family))


UNKNOWNS = of_sort(Sort.UNKNOWN)
VIEWS = of_sort(Sort.VIEW)
COPIES = of_sort(Sort.VIEW, Sort.COPY)
SELECTIONS = of_sort(Sort.SELECTION)
REDUCTIONS = of_sort(Sort.REDUCTION)
COMPARISONS = of_sort(Sort.COMPARISON)
OPPOSITES = {Op.LT: Op.GE, Op.LE: Op.GT, Op.GT: Op.LE, Op.GE: Op.LT, Op.EQ: Op.NE, Op.NE: Op.EQ}
REFLEXIVE = frozenset({Op.EQ, Op.LE, Op.GE})
"""The comparisons that hold between a value and itself."""
FINITENESS_TESTS = of_sort(Sort.FINITENESS_TEST)
TRUTHS = of_sort(Sort.COMPARISON, Sort.FINITENESS_TEST, Sort.TEST)
SINGULAR = singular_operations()
NO_GRADIENT = those(lambda record: not record.passes_gradient)
GRADIENTS = frozenset({Op.GRAD, Op.TAPE_GRADIENT, Op.SYMBOLIC_GRADIENT})
ROOTS = GRADIENTS | {Op.BACKWARD, Op.DERIVATIVE}
"""These differentiate their first input."""
ARITHMETIC = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG})
CLAMPS = frozenset({Op.MAXIMUM, Op.MINIMUM, Op.CLIP})
CONVERSIONS = VIEWS - {Op.RESHAPE}
"""These leave each value in its place."""
SIGNS = VIEWS | {Op.ABS, Op.NEG}
"""These keep the magnitude of each value."""
ELEMENTWISE = (of_sort(Sort.ELEMENTWISE) - NO_GRADIENT) | SELECTIONS | CONVERSIONS | {Op.MERGE}
"""Each element's gradient goes back to the same element of the operands."""
