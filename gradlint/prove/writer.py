"""Writes a slice as a Python function. Of the user's text, only plain identifiers get in."""

from __future__ import annotations

import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from gradlint.ops import Op
from gradlint.prove.dialects import Dialect
from gradlint.prove.terms import Input, NoProof, Sort, Term, in_order

_RESERVED = frozenset({"torch", "jax", "jnp", "optax", "tf", "ops", "math", "__debug__"})
_LONGEST_NAME = 40
_LONGEST_EXPRESSION = 80
_LONGEST_REPEAT = 24
_COMPARISON, _OR, _AND, _SUM, _PRODUCT, _UNARY, _POWER, _ATOM = range(8)
_INFIX: dict[str, tuple[str, int]] = {
    Op.ADD: ("+", _SUM),
    Op.SUB: ("-", _SUM),
    Op.MUL: ("*", _PRODUCT),
    Op.DIV: ("/", _PRODUCT),
    Op.POW: ("**", _POWER),
    Op.AND: ("&", _AND),
    Op.OR: ("|", _OR),
    Op.LT: ("<", _COMPARISON),
    Op.LE: ("<=", _COMPARISON),
    Op.GT: (">", _COMPARISON),
    Op.GE: (">=", _COMPARISON),
    Op.EQ: ("==", _COMPARISON),
    Op.NE: ("!=", _COMPARISON),
}
_PREFIX: dict[str, str] = {Op.NEG: "-", Op.NOT: "~"}


def literal(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return "math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf"


def fresh_name(wish: str | None, taken: Iterable[str]) -> str:
    """Return an identifier like `wish` that hides nothing."""
    stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", wish or ""))[:_LONGEST_NAME]
    if not stem.isidentifier() or not stem.strip("_"):
        stem = "value"
    unusable = {*taken, *_RESERVED, *keyword.kwlist}
    name, count = stem, 1
    while name in unusable:
        count += 1
        name = f"{stem}_{count}"
    return name


class FunctionWriter:
    def __init__(self, dialect: Dialect, names: Mapping[Input, str]) -> None:
        self._dialect = dialect
        self._written: dict[Term, tuple[str, int]] = {
            each: (name, _ATOM) for each, name in names.items()
        }
        self._taken = set(names.values())

    def body(self, result: Term) -> list[str]:
        """Return the statements: one for each value that has a name, or is used twice."""
        terms = [each for each in in_order(result) if not isinstance(each, Input)]
        uses = Counter(operand for term in terms for operand in term.operands)
        lines = []
        for term in terms:
            for operand in sorted(term.operands, key=self._size, reverse=True):
                is_long = len(self._expression(term)[0]) > _LONGEST_EXPRESSION
                if is_long and operand.operands and not self._operand(operand).isidentifier():
                    lines.append(self._bind(operand))
            self._written[term] = self._expression(term)
            is_shared = uses[term] > 1 and term.operands and self._size(term) > _LONGEST_REPEAT
            if term is not result and (term.name or is_shared):
                lines.append(self._bind(term))
        return [*lines, f"return {self._operand(result)}"]

    def _size(self, term: Term) -> int:
        return len(self._operand(term))

    def _bind(self, term: Term) -> str:
        """Return a statement that gives a term a name, by which it goes from here on."""
        usual = "test" if term.sort is Sort.TRUTH else "step"
        name, text = fresh_name(term.name or usual, self._taken), self._operand(term)
        self._taken.add(name)
        self._written[term] = name, _ATOM
        return f"{name} = {text}"

    def _operand(self, term: Term, loosest: int = _COMPARISON) -> str:
        text, precedence = self._written[term]
        return text if precedence >= loosest else f"({text})"

    def _expression(self, term: Term) -> tuple[str, int]:
        op, operands = term.op, term.operands
        if op == Op.CONSTANT:
            text = literal(term.value)
            return text, _UNARY if text.startswith("-") else _ATOM
        if op == Op.INDEX:
            return f"{self._operand(operands[0], _ATOM)}[{self._operand(operands[1])}]", _ATOM
        if op in _PREFIX:
            return _PREFIX[op] + self._operand(operands[0], _UNARY + 1), _UNARY
        if op in _INFIX:
            symbol, precedence = _INFIX[op]
            left = self._operand(operands[0], precedence + (precedence in (_POWER, _COMPARISON)))
            return f"{left} {symbol} {self._operand(operands[1], precedence + 1)}", precedence
        return self._call(term), _ATOM

    def _call(self, term: Term) -> str:
        calls = self._dialect.calls
        template = calls.get(term.op)
        if len(term.operands) > 1 and term.operands[1].sort is Sort.NUMBER:
            template = calls.get(f"{term.op}_number", template)
        if template is None:
            raise NoProof(
                f"It mixes frameworks: `{term.op}` has no spelling in the one it runs in."
            )
        operands = [self._operand(each) for each in term.operands]
        dtype = self._dialect.dtype.format(term.dtype)
        return template.format(*operands, all=", ".join(operands), dtype=dtype)
