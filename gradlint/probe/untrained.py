"""Finds the parameters that a whole run did not train, and groups them by cause."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .observation import Cause, Observation, Untrained
from .stacks import Site, Stack, is_called_by_user, site, user_frames

FEWEST_STEPS = 3
"""A layer behind one that starts at 0 has no gradient at first."""
made_by_keras: dict[str, Stack] = {}
"""Where each variable was made, by its path. The backend hears of it only later."""


@dataclass
class Weight:
    """What has been seen of one parameter."""

    name: str
    made: Stack
    is_used: bool = False
    has_gradient: bool = False
    has_slope: bool = False
    """Whether its gradient was ever other than 0."""
    is_in_optimizer: bool = False
    is_updated: bool = False
    is_applied: bool = False
    """Whether it still had its gradient at an update."""
    is_made_anew: bool = False
    is_excused: bool = False
    """The script froze it, wrote it or threw it away."""
    cut: Stack = ()
    """Where a value that depends on it lost its gradient."""

    @property
    def is_trained(self) -> bool:
        return self.has_slope and self.is_applied

    @property
    def cause(self) -> Cause | None:
        if self.is_excused or self.is_trained:
            return None
        if self.is_made_anew:
            return "made anew"
        if self.has_slope and self.is_updated:
            return "cleared"
        if self.has_slope:
            return "no update" if self.is_in_optimizer else "no optimizer"
        if not self.is_in_optimizer:  # Nothing says that it was meant to be trained.
            return None
        if self.has_gradient:
            return "zero gradient"
        # A library's model often has parts for other tasks.
        return "no gradient" if self.is_used or is_called_by_user(self.made) else None


def observations(weights: Iterable[Weight], steps: int, taken: Stack) -> Iterator[Observation]:
    groups: dict[tuple[Cause, Site | None], list[Weight]] = {}
    for weight in weights:
        if cause := weight.cause:
            cut = None if weight.has_slope else site(weight.cut)
            groups.setdefault((cause, cut), []).append(weight)
    # An optimizer that has the wrong model is one fault, and leaves two sets untrained.
    left_out = {
        it.name for (cause, _), its in groups.items() if cause == "no optimizer" for it in its
    }
    for (cause, cut), group in groups.items():
        if cause == "no gradient" and all(it.name in left_out and not it.is_used for it in group):
            continue
        # A bias that cancels out, as in a difference of two scores, is no fault.
        if cause == "zero gradient" and all("bias" in each.name for each in group):
            continue
        group.sort(key=lambda each: [frame.line for frame in user_frames(each.made)[:1]])
        made = dict.fromkeys(frame for each in group for frame in user_frames(each.made)[:1])
        names = list(dict.fromkeys(each.name for each in group))
        untrained = Untrained(cause, names, list(made), user_frames(group[0].cut) if cut else [])
        yield Observation("untrained", steps, user_frames(taken), untrained=untrained)
