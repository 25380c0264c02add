"""Makes terms whose operands fit together, in length and in precision."""

from __future__ import annotations

from gradlint.analysis.dtypes import PRECISIONS
from gradlint.ops import Op
from gradlint.prove.operations import OPERATORS
from gradlint.prove.terms import NoProof, Sort, Term

MISFIT = "The shapes of its values cannot be reduced to those of one sample."


class Maker:
    def __init__(self, dtype: str) -> None:
        self._dtype = dtype
        self._casts: dict[tuple[Term, str], Term] = {}

    def term(self, op: str, *operands: Term, sort: Sort = Sort.REAL, length: int = 0) -> Term:
        """Return a term in the widest precision of its operands, which TensorFlow needs cast."""
        tensors = [each for each in operands if each.sort is Sort.REAL]
        stated = {each.dtype for each in tensors if each.op != "tensor"}
        dtype = next(filter(stated.__contains__, PRECISIONS), self._dtype)
        operands = tuple(self.cast(each, dtype) if each in tensors else each for each in operands)
        return Term(op, operands, sort, length, dtype=dtype)

    def elementwise(self, op: str, *operands: Term, sort: Sort = Sort.REAL) -> Term:
        lengths = {each.length for each in operands}
        if len(lengths - {0, 1}) > 1:
            raise NoProof(MISFIT)
        if all(each.sort is Sort.NUMBER for each in operands):
            if op in OPERATORS:
                return Term(op, operands, Sort.NUMBER)
            operands = (self.tensor(operands[0]), *operands[1:])
        return self.term(op, *operands, sort=sort, length=max(lengths))

    def tensor(self, term: Term) -> Term:
        return Term("tensor", (term,), dtype=self._dtype) if term.sort is Sort.NUMBER else term

    def cast(self, term: Term, dtype: str | None = None) -> Term:
        """Return a tensor in some precision, or in that of the reported operation."""
        dtype = dtype or self._dtype
        if term.sort is Sort.NUMBER or (term.sort is Sort.REAL and term.dtype == dtype):
            return term
        cast = Term(Op.CAST, (term,), length=term.length, dtype=dtype)
        return self._casts.setdefault((term, dtype), cast)
