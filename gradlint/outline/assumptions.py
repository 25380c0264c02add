"""What a user can assume of a value, and how that is written. It is parsed, never evaluated."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gradlint.ops.intervals import ANY, INF, NON_ZERO, SIGNED_UNIT, Range, above, exactly

FORMS = "a comparison of a name with a number, `nonzero(v)`, `unit(q)` or `nonempty(mask)`"
_LONGEST = 1000
_MIRRORED = {ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Lt: ast.Gt, ast.LtE: ast.GtE}


class Assumption(NamedTuple):
    subject: str
    """A name, or a dotted one such as `self.mass`."""
    text: str
    values: Range = ANY
    is_nonzero: bool = False
    """Whether it is not all zeros. A single number is then not 0."""

    def is_about(self, dotted: str) -> bool:
        return dotted == self.subject or dotted.endswith(f".{self.subject}")


class Declared(NamedTuple):
    """What the settings declare of every file."""

    assumed: Sequence[Assumption] = ()
    is_untrained: Callable[[Path], bool] = lambda path: False


@lru_cache(maxsize=256)
def parse_assumptions(text: str) -> tuple[Assumption, ...]:
    """Read `0 < p < 1, nonzero(v)`, or raise a ValueError that quotes what cannot be read."""
    try:
        parts: ast.expr | None = ast.parse(f"[{text[:_LONGEST]}]", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        parts = None
    if not isinstance(parts, ast.List) or not parts.elts or len(text) > _LONGEST:
        raise ValueError(f"`{text}` is not {FORMS}")
    return tuple(each for part in parts.elts for each in _read(part))


def _read(part: ast.expr) -> Iterator[Assumption]:
    text = ast.unparse(part)
    match part:
        case ast.Call(ast.Name("nonzero" | "nonempty" | "unit" as form), [value], []) if _name(
            value
        ):
            yield Assumption(_name(value), text, SIGNED_UNIT if form == "unit" else ANY, True)
            return
        case ast.Compare(left, operators, others):
            links = zip(pairwise([left, *others]), map(type, operators), strict=True)
            found = [_link(text, *pair, operator) for pair, operator in links]
            if all(found):
                yield from filter(None, found)
                return
    raise ValueError(f"`{text}` is not {FORMS}")


def _link(
    text: str, left: ast.expr, right: ast.expr, operator: type[ast.cmpop]
) -> Assumption | None:
    if not _name(left):
        left, right, operator = right, left, _MIRRORED.get(operator, operator)
    bound = literal_number(right)
    values = None if bound is None else compared(operator, bound)
    return Assumption(_name(left), text, values) if _name(left) and values else None


def compared(operator: type[ast.cmpop], bound: float) -> Range | None:
    """Return the values that stand in some relation to a number."""
    return {
        ast.Gt: Range(above(bound), INF),
        ast.GtE: Range(bound, INF),
        ast.Lt: Range(-INF, -above(-bound)),
        ast.LtE: Range(-INF, bound),
        ast.Eq: exactly(bound),
        ast.NotEq: NON_ZERO if bound == 0 else None,
    }.get(operator)


def literal_number(syntax: ast.expr) -> float | None:
    match syntax:
        case ast.Constant(int(value) | float(value)) if abs(value) < 1e300:
            return float(value)
        case ast.UnaryOp(ast.USub(), operand) if (size := literal_number(operand)) is not None:
            return -size + 0.0
    return None


def _name(syntax: ast.expr) -> str:
    if isinstance(syntax, ast.Attribute) and (owner := _name(syntax.value)):
        return f"{owner}.{syntax.attr}"
    return syntax.id if isinstance(syntax, ast.Name) else ""
