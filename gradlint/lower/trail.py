"""Records assignments, so that each side of a branch can start from the same variables."""

from math import inf

from gradlint.ir.nodes import Node
from gradlint.lower.values import Scope, Value

Changes = dict[tuple[Scope, str], Value]


class Trail:
    def __init__(self) -> None:
        self._overwritten: list[tuple[Scope, str, Value | None]] = []
        self._side_starts = [0]

    def assign(self, scope: Scope, name: str, value: Value) -> None:
        if isinstance(value, Node) and value.name is None:
            value.name = name
        self._overwritten.append((scope, name, scope.variables.get(name)))
        scope.variables[name] = value

    def begin_side(self) -> None:
        self._side_starts.append(len(self._overwritten))

    def latest(self, most: int) -> list[tuple[Scope, str, Value | None]]:
        """Return the last few assignments of the innermost side, with what they overwrote."""
        return self._overwritten[self._side_starts[-1] :][-most:]

    def undo(self, newest_serial: float = inf) -> Changes:
        """Take back the assignments of the innermost side, or else all, and return them.

        Scopes made after `newest_serial` keep theirs, since no other side has seen them.
        """
        changes: Changes = {}
        start = self._side_starts.pop()
        while len(self._overwritten) > start:
            scope, name, previous = self._overwritten.pop()
            if scope.serial <= newest_serial:
                changes.setdefault((scope, name), scope.variables[name])
                if previous is None:
                    del scope.variables[name]
                else:
                    scope.variables[name] = previous
        return changes
