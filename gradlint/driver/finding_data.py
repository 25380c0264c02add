"""Findings as JSON values, for the cache."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from gradlint.finding import (
    Applicability,
    Confidence,
    Edit,
    Finding,
    Fix,
    Helper,
    Place,
    Position,
    Step,
)


def to_data(finding: Finding) -> dict[str, Any]:
    """`json` writes the named tuples as arrays and the enumerations as strings."""
    return {field.name: getattr(finding, field.name) for field in fields(finding)}


def from_data(data: dict[str, Any]) -> Finding:
    structured: dict[str, Any] = {
        "confidence": Confidence(data["confidence"]),
        "place": _place(*data["place"]),
        "operation": _place(*data["operation"]),
        "trace": tuple(Step(message, _place(*place)) for message, place in data["trace"]),
        "assumption": (step := data["assumption"]) and Step(step[0], _place(*step[1])),
        "fix": data["fix"] and _fix(*data["fix"]),
    }
    return Finding(**(data | structured))


def _place(filename: str, cell: int | None, start: list[int], end: list[int]) -> Place:
    return Place(filename, cell, Position(*start), Position(*end))


def _fix(applicability: str, message: str, edits: list[Any], helpers: list[Any]) -> Fix:
    return Fix(
        Applicability(applicability),
        message,
        tuple(Edit(content, _place(*place)) for content, place in edits),
        tuple(Helper(path, tuple(imports), text) for path, imports, text in helpers),
    )
