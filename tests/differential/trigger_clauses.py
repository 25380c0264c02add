"""Reads the trigger in a finding's message, as a user would, and finds the samples that meet it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from op_sets import ops
from sample_inputs import ROWS
from traced_program import Trace

from gradlint.rulebook import phrases

Test = Callable[[np.ndarray], np.ndarray]
CLAMPS = ops("clip maximum minimum")


class UnreadableTrigger(Exception):
    """The message says something that cannot be checked against the program's values."""


class Clause(NamedTuple):
    subject: str
    holds: Test
    example: np.ndarray | float
    """A value of the subject that meets it."""
    is_point: bool
    """Whether no other value does."""


def _everywhere(test: Test) -> Test:
    return lambda values: test(values).all(axis=1, keepdims=True)


_ZERO_OR_JUST_BELOW = np.resize([0, -1e-7, -5e-5], (ROWS, 1))
_FIXED: dict[str, tuple[Test, np.ndarray | float]] = {
    "is all zeros": (_everywhere(lambda x: x == 0), 0),
    "is constant": (_everywhere(lambda x: x == x[:, :1]), 1),
    "is false everywhere": (_everywhere(lambda x: x == 0), 0),
    "is true everywhere": (_everywhere(lambda x: x == 1), 1),
    "is false": (lambda x: x == 0, 0),
    "is true": (lambda x: x == 1, 1),
    "is negative": (lambda x: x < 0, -1),
    "cancels to 0 or rounds below it": (lambda x: (x <= 0) & (x > -1e-4), _ZERO_OR_JUST_BELOW),
}
_NUMBER = r"(-?[\d.]+(?:e-?\d+)?)"


def value_of(quoted: str, trace: Trace) -> np.ndarray:
    if re.fullmatch(_NUMBER, quoted):
        return np.full((1, 1), float(quoted), np.float32)
    for seen in trace.seen.values():
        if seen.text == quoted or phrases.quoted(seen.text) == f"`{quoted}`":
            return seen.value
    raise UnreadableTrigger(f"`{quoted}` is not a value of the program")


def _predicate(words: str, trace: Trace) -> tuple[Test, np.ndarray | float]:
    if words in _FIXED:
        return _FIXED[words]
    if match := re.fullmatch(f"(?:is|saturates to) {_NUMBER}", words):
        point = float(match[1])
        return lambda x: x == np.float32(point), point
    if match := re.fullmatch(f"is (above|below) {_NUMBER}", words):
        sign, bound = (1 if match[1] == "above" else -1), float(match[2])
        return lambda x: sign * x > sign * bound, bound + sign * max(0.5, abs(bound) / 4)
    if match := re.fullmatch("equals `(.*)`", words):
        other = value_of(match[1], trace)
        return lambda x: x == other, other
    if words.startswith("is outside the domain of the"):
        return (lambda x: x < 1, 0) if words.endswith("cosh") else (lambda x: np.abs(x) > 1, 2)
    raise UnreadableTrigger(f"no reading of '{words}'")


def clauses(message: str, trace: Trace) -> Iterator[Clause]:
    trigger = message.partition(" when ")[2].removesuffix(".").replace("the cosine `", "`")
    trigger = re.sub(r", which makes (`[^`]*`) (all zeros|zero)$", "", trigger)
    for elements, truth in (("no", "false"), ("every", "true")):
        whole = rf"{elements} element (?:satisfies|of) (`[^`]*`)(?: is true)?"
        trigger = re.sub(whole, rf"\1 is {truth} everywhere", trigger)
    trigger = re.sub(r"(`[^`]*`) and (`[^`]*`) are 0", r"\1 is 0 and \2 is 0", trigger)
    for clause in re.split(r" and (?=`)", trigger):
        if clause.startswith("a step of "):  # inside a framework's function, so not to be seen
            continue
        match = re.fullmatch(r"`([^`]*)` (.*)", clause)
        if match is None:
            raise UnreadableTrigger(f"no reading of '{clause}'")
        subject = _before_clamps(match[1], trace) if match[2][-1].isdigit() else match[1]
        is_point = re.fullmatch(f"is all zeros|(is|saturates to) {_NUMBER}", match[2]) is not None
        yield Clause(subject, *_predicate(match[2], trace), is_point)


def _before_clamps(subject: str, trace: Trace) -> str:
    """A clamp passes a gradient on its bound, and none beyond, so the trigger is on the bound."""
    for seen in reversed(list(trace.operations())):
        node = seen.nodes[-1]
        if node.name == subject and node.op in CLAMPS and len(seen.operands) == 1:
            subject = seen.operands[0].text
    return subject


def triggered(message: str, trace: Trace) -> np.ndarray:
    """Return the rows in which some element meets every clause."""
    met = np.ones(trace.result.value.shape, bool)
    for clause in clauses(message, trace):
        met = met & clause.holds(value_of(clause.subject, trace))
    return met.any(axis=1)
