"""Names the locals that fixes add to one function, so that no name stands for two things."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

from gradlint.codemods.scope import ScopeIndex

# `dist_squares` are the squares under `dist`, but `unit_norm` would not be the norm of `unit`.
_PARTS_OF_A_RESULT = frozenset(
    {"base", "divisor", "nonzero", "numerator", "operand", "radicand", "selected", "squares"}
)


class Local(NamedTuple):
    before: ast.stmt
    holds: object
    """Fixes that bind the same code before the same statement may share a local."""


class LocalNames:
    def __init__(self, scope: ScopeIndex, globals_: Container[str]) -> None:
        self._scope, self._globals = scope, globals_
        self._given: dict[str, list[tuple[Local, bool]]] = defaultdict(list)

    def choose(self, wanted: str, local: Local, own: Container[str]) -> str:
        """`own` are the names that the same fix has chosen already."""
        names = self._candidates(wanted, local.before)
        return next(each for each in names if each not in own and self._is_free(each, local))

    def keep(self, chosen: Mapping[str, Local], *, is_applied: bool) -> None:
        """Note the locals of a finished fix, and whether `--fix` would apply it."""
        for name, local in chosen.items():
            self._given[name].append((local, is_applied))

    def _candidates(self, wanted: str, statement: ast.stmt) -> Iterator[str]:
        target = _target_of(statement)
        if target and wanted in _PARTS_OF_A_RESULT and wanted not in target:
            if self._targets_by_shape[_shape_of(statement)] == {target}:
                yield wanted
            wanted = f"{target}_{wanted}"
        yield wanted
        yield from (f"{wanted}_{number}" for number in count(2))

    def _is_free(self, name: str, local: Local) -> bool:
        scope = self._scope
        if name in self._globals or name in scope.bound or name in scope.names:
            return False
        return all(
            other == local
            or (other.before is not local.before and not is_applied)
            or self._are_alternatives(other.before, local.before)
            for other, is_applied in self._given[name]
        )

    def _are_alternatives(self, *statements: ast.stmt) -> bool:
        """Whether two statements lie in different branches of an `if`."""
        first, second = ([each, *self._scope.ancestors(each)][::-1] for each in statements)
        fork = next(((a, b) for a, b in zip(first, second, strict=False) if a is not b), None)
        parent = fork and self._scope.parents[fork[0]]
        if fork is None or not isinstance(parent, ast.If):
            return False
        return (fork[0] in parent.body) != (fork[1] in parent.body)

    @cached_property
    def _targets_by_shape(self) -> dict[object, set[str]]:
        """Twin lines, such as one for `x` and one for `y`, get twin names."""
        found = defaultdict(set)
        for each in self._scope.parents:
            if isinstance(each, ast.stmt) and (target := _target_of(each)):
                found[_shape_of(each)].add(target)
        return found


def _target_of(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name) | ast.Attribute(attr=name)]):
            return name.strip("_") or None
    return None


def _shape_of(statement: ast.stmt) -> object:
    return tuple(getattr(each, "attr", type(each)) for each in ast.walk(statement))
