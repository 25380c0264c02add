"""Walks terms from function to function, and returns only to the call that it came in by."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from math import inf
from typing import NamedTuple

from gradlint.activity.files import Ref
from gradlint.reasons import Activity, Why
from gradlint.summary.terms import SLICE, Key

Path = tuple[Key, ...]
"""Where a value lies in a term: `(1, "psnr")` in `loss, {"psnr": value}`. Empty for all of it."""
_LONGEST_PATH = 3
_STEPS_PER_FILE = 100
_MOST_CALLS_SHOWN = 6


class Spot(NamedTuple):
    ref: Ref
    path: Path = ()
    needs: frozenset[Ref] | None = None
    """The parameters of which one must have a gradient for this to have one."""
    sign: Why | None = None
    """What speaks against a gradient on the way here."""

    def to(self, ref: Ref, path: Path | None = None) -> Spot:
        path = self.path if path is None else path[:_LONGEST_PATH]
        while path and path[-1] is None:  # anywhere in it, which is as much as an empty path says
            path = path[:-1]
        return Spot(ref, path, self.needs, self.sign)


class Enter(NamedTuple):
    call: Ref
    spot: Spot


class Leave(NamedTuple):
    """From a result, or backward from a parameter."""

    spot: Spot


class Jump(NamedTuple):
    """To where an attribute or a global is stored or read, whatever the calls so far."""

    spot: Spot


class End(NamedTuple):
    why: Why
    ref: Ref
    calls: tuple[Ref, ...] = ()
    """The first few on the way there."""


Move = Spot | Enter | Leave | Jump | End
Moves = Iterator[Move]
_Within = tuple[Spot | None, Move]
"""A move, and the spot at which its function was entered, if it was."""


def inner(path: Path, key: Key) -> Path | None:
    """Return what is left of a path under one key, or None if it leads elsewhere."""
    if key == SLICE:
        return (None, *path[1:])
    is_other = path and key != path[0] and type(key) is type(path[0])
    return None if is_other else path[1:]


class Effort:
    """The steps left to a search, and to all those that it starts. A new file costs many."""

    def __init__(self) -> None:
        self.renew(inf)

    def renew(self, steps: float) -> None:
        self.left = self._granted = steps
        self._read: set[str] = set()

    @property
    def is_half_left(self) -> bool:
        return self.left >= self._granted / 2

    def affords(self, paths: Set[str]) -> bool:
        cost = len(paths - self._read) * _STEPS_PER_FILE
        if cost > self.left:
            return False
        self.left -= cost
        self._read |= paths
        return True


class Search:
    """Finds ends depth first. It stops at the first one of a `final` kind."""

    final: Container[Why] = ()
    is_for_final_only = False
    """Whether nobody asks for its other ends."""
    has_ends_in_callees = True
    """Whether a function that it enters can hold an end that is not final."""

    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        # So that the hazards along one chain do not each walk all of it:
        self._known: dict[Spot, Sequence[End]] = {}
        self._exits: dict[Spot, list[Spot]] = {}

    def moves(self, spot: Spot) -> Moves:
        raise NotImplementedError

    def through(self, call: Ref, exit_: Spot) -> Moves:
        """Go on at one call of the function that is left."""
        raise NotImplementedError

    def climb(self, exit_: Spot) -> Moves:
        """Go on at all its calls."""
        raise NotImplementedError

    def ends(self, start: Spot, most_steps: float = inf) -> list[End]:
        """Return the final end alone, or else all that were found."""
        walk, found = _Walk(self, self._known, self._exits), dict[End, None]()
        seen: set[tuple[Spot | None, type, Move]] = set()
        trail: list[tuple[_Within, Iterator[_Within]]]
        trail = [((None, Jump(start)), walk.after(None, Jump(start)))]
        early: set[_Within] = set()
        while trail and len(seen) < most_steps and self.effort.left > 0:
            self.effort.left -= 1
            step = next(trail[-1][1], None)
            if step is None:
                trail.pop()
            elif isinstance(move := step[1], End):
                if move.why in self.final:
                    return [self._remember([each for each, _ in trail], move)]
                found[move] = None
            elif (step[0], type(move), move) not in seen:
                if isinstance(move, Enter) and not self.effort.affords({move.spot.ref.file.path}):
                    self.effort.left = 0
                seen.add((step[0], type(move), move))
                trail.append((step, walk.after(*step)))
                if self.is_for_final_only and self.effort.is_half_left:
                    early.add(step)
        if trail:
            found[End(start.sign or Why.TOO_COMMON, start.ref)] = None
            # From each of these it has tried in vain with most of its steps.
            self._settle((step for step, _ in trail if step in early), [])
        elif self.is_for_final_only or all(each.why.is_against for each in found):
            signed = [each for each in found if each.why.says is Activity.DOUBTED]
            self._settle(((entry, it) for entry, _, it in seen), (signed or [*found])[-1:])
            self._exits |= walk.exits
        elif not self.has_ends_in_callees:
            self._exits |= walk.exits
        self._known[start] = [*found]
        return [*found]

    def _settle(self, steps: Iterable[_Within], ends: Sequence[End]) -> None:
        spots = (move for entry, move in steps if entry is None and isinstance(move, Spot))
        self._known |= dict.fromkeys(spots, ends)

    def _remember(self, trail: Sequence[_Within], end: End) -> End:
        for (_, before), (entry, move) in zip(trail[-2::-1], trail[:0:-1], strict=True):
            if isinstance(move, Spot) and entry is None:
                self._known[move] = [end]
                if isinstance(before, Leave):
                    end = end._replace(calls=(move.ref, *end.calls)[:_MOST_CALLS_SHOWN])
        return end


class _Walk:
    """One search. It walks a function once for each spot that it is entered at, whoever calls."""

    def __init__(
        self, search: Search, known: Mapping[Spot, Sequence[End]], done: Mapping[Spot, list[Spot]]
    ) -> None:
        self._search, self._known, self._done = search, known, done
        self._entered_by: dict[Spot, list[tuple[Spot | None, Enter]]] = defaultdict(list)
        self.exits: dict[Spot, list[Spot]] = {}

    def after(self, entry: Spot | None, move: Move) -> Iterator[_Within]:
        if isinstance(move, Spot):
            known = None if entry else self._known.get(move)
            yield from (
                (entry, it) for it in (self._search.moves(move) if known is None else known)
            )
        elif isinstance(move, Enter):
            inside = move.spot._replace(needs=None)
            self._entered_by[inside].append((entry, move))
            is_done = inside in self._done
            for each in [*(self._done[inside] if is_done else self.exits.setdefault(inside, []))]:
                yield from self._back(entry, move, each)
            yield from () if is_done else [(inside, inside)]
        elif isinstance(move, Leave) and entry and entry.ref.scope == move.spot.ref.scope:
            self.exits[entry].append(move.spot)
            for outer, entrance in [*self._entered_by[entry]]:
                yield from self._back(outer, entrance, move.spot)
        elif isinstance(move, Leave):
            yield from ((entry, it) for it in self._search.climb(move.spot))
        elif isinstance(move, Jump):
            yield None, move.spot

    def _back(self, outer: Spot | None, entrance: Enter, exit_: Spot) -> Iterator[_Within]:
        moves = self._search.through(entrance.call, exit_._replace(needs=entrance.spot.needs))
        return ((outer, each) for each in moves)
