"""Rows that a rule pack adds to the tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gradlint.frameworks import FUNCTIONS, PACKAGES, differentiates
from gradlint.frameworks.table import Row, expand


class Rows(NamedTuple):
    """The functions of one module, each as a formula over the operations."""

    framework: str
    """The one whose tensors they compute on: "torch", "jax", "tensorflow" or "keras"."""
    module: str
    functions: Mapping[str, str]

    def expanded(self) -> dict[str, Row]:
        known = {each.name: each for each in PACKAGES.values() if differentiates(each)}
        if self.framework not in known:
            raise ValueError(f"`{self.framework}` is not one of {', '.join(known)}")
        return dict(expand(known[self.framework], self.module, self.functions))


def add_row(path: str, row: Row) -> None:
    """Call this before any file is analysed: what is looked up in the tables is remembered."""
    assert row.framework is not None
    FUNCTIONS[path] = row
    PACKAGES.setdefault(path.partition(".")[0], row.framework)
