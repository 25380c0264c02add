"""Loads the rules of every installed rule pack."""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from types import ModuleType
from typing import TYPE_CHECKING

from gradlint.config.selection import Catalogue
from gradlint.driver.packs import ENTRY_POINT_GROUP, Pack, installed_packs
from gradlint.settings import ConfigError

if TYPE_CHECKING:
    from gradlint.frameworks.packs import Rows
    from gradlint.rulebook.rule import Rule

_FORMS = {
    "code": (r"[A-Z]+[0-9]+", "capital letters and then digits, such as ABC101"),
    "name": (r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*", "lower-case words with hyphens, such as log-of-sum"),
}


class RulePackError(ConfigError):
    """A rule pack that cannot be used."""


@cache
def load_rules() -> Sequence[Rule]:
    """Return one instance of every installed rule, in order of code."""
    return _in_order(rule for rules in _load_packs() for rule in rules)


@cache
def rules_for(codes: frozenset[str]) -> Sequence[Rule]:
    """Return the rules of each pack of which one is selected. The others may supersede it."""
    packs = (rules for rules in _load_packs() if any(rule.code in codes for rule in rules))
    return _in_order(rule for rules in packs for rule in rules)


def _in_order(rules: Iterable[Rule]) -> Sequence[Rule]:
    return tuple(sorted(set(rules), key=lambda rule: rule.code))


@cache
def _load_packs() -> list[list[Rule]]:
    if not installed_packs():
        raise RulePackError(
            f"No rules are installed: the entry-point group `{ENTRY_POINT_GROUP}` is empty. "
            "Install gradlint with pip."
        )
    rules: dict[type[Rule], Rule] = {}
    packs = []
    for pack in installed_packs():
        try:
            packs.append([rules.setdefault(kind, kind()) for kind in _load(pack)])
        except (Exception, SystemExit) as error:
            cause = (
                error if isinstance(error, RulePackError) else f"{type(error).__name__}: {error}"
            )
            raise RulePackError(
                f"The rule pack `{pack.name}` ({pack.module}) cannot be loaded: {cause}"
            ) from error
    _check_unique(list(rules))
    return packs


@cache
def load_catalogue() -> Catalogue:
    """Return the name of every installed rule, by its code."""
    return {rule.code: rule.name for rule in load_rules()}


def _load(pack: Pack) -> list[type[Rule]]:
    """Add a pack's rows to the tables, and return its rules."""
    from gradlint.frameworks.packs import Rows
    from gradlint.rulebook.rule import Rule

    module = importlib.import_module(pack.module)
    if pack.attribute:
        candidates: list[object] = [reduce(getattr, pack.attribute.split("."), module)]
    else:
        candidates = [value for part in _with_submodules(module) for value in vars(part).values()]
    classes = [
        value
        for value in candidates
        if isinstance(value, type) and issubclass(value, Rule) and hasattr(value, "code")
    ]
    tables = [value for value in candidates if isinstance(value, Rows)]
    for rows in tables:
        _add_rows(rows)
    if not classes and not tables:
        raise RulePackError("it has no subclass of gradlint.Rule with a `code`, and no Rows.")
    for kind in classes:
        for attribute, (pattern, form) in _FORMS.items():
            value = getattr(kind, attribute, None)
            if not isinstance(value, str) or not re.fullmatch(pattern, value):
                raise RulePackError(f"the {attribute} of {_label(kind)} is {value!r}. Use {form}.")
        if isinstance(kind.supersedes, str):
            raise RulePackError(f"`supersedes` of {_label(kind)} is a string. Use a tuple of them.")
    return classes


def _add_rows(rows: Rows) -> None:
    from gradlint.frameworks.packs import add_row
    from gradlint.lower.calls.row_faults import row_fault

    for path, row in rows.expanded().items():
        if fault := row_fault(row):
            raise RulePackError(f"in the row for `{path}`, {fault}.")
        add_row(path, row)


def _with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if child.name != "__main__":
            yield from _with_submodules(importlib.import_module(f"{module.__name__}.{child.name}"))


def _check_unique(classes: list[type[Rule]]) -> None:
    owners: dict[str, type[Rule]] = {}
    for kind in classes:
        for identifier in (kind.code, kind.name):
            first = owners.setdefault(identifier, kind)
            if first is not kind:
                raise RulePackError(
                    f"Two rules are called {identifier}: {_label(first)} and {_label(kind)}."
                )


def _label(kind: type[Rule]) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
