"""The function that a fix is written in. Its callers, other than what the file spells, are open."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from gradlint.analysis import Analysis
    from gradlint.analysis.aftermath.spellings import Spellings
    from gradlint.frameworks.table import Framework
    from gradlint.ir.nodes import Frame


class Scope(Protocol):
    """The syntax of a function."""

    @property
    def parents(self) -> Mapping[ast.AST, ast.AST]: ...
    @property
    def reads(self) -> Mapping[str, Sequence[ast.Name]]: ...
    @property
    def stores(self) -> Mapping[str, Sequence[ast.Name]]: ...
    @property
    def exported(self) -> Set[str]: ...


class FixSite(NamedTuple):
    frame: Frame
    framework: Framework
    facts: Analysis
    scope: Scope
    file: Spellings
