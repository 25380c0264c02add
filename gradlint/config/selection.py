"""Which rules a list of names, codes and code prefixes stands for."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache

from gradlint.settings import ConfigError, Settings, suggestion

Catalogue = Mapping[str, str]
"""The name of every installed rule, by its code."""


def matching_codes(selector: str, catalogue: Catalogue, key: str) -> set[str]:
    """Return the codes that a selector stands for. `key` says where it was written."""
    codes = {
        code
        for code, name in catalogue.items()
        if selector in ("ALL", name) or (selector and code.startswith(selector))
    }
    if not codes:
        hint = suggestion(selector, ["ALL", *catalogue, *catalogue.values()])
        raise ConfigError(f"`{key}` names the unknown rule `{selector}`. {hint}")
    return codes


def adjusted(
    codes: Iterable[str], lists: Iterable[tuple[str, Iterable[str]]], catalogue: Catalogue
) -> frozenset[str]:
    """Apply lists of selectors, each under its key. Those whose key ends in "ignore" subtract.

    As in Ruff, the more specific selector wins, and `ignore` wins a tie.
    """
    steps = [
        (_specificity(selector, catalogue), key.endswith("ignore"), key, selector)
        for key, selectors in lists
        for selector in selectors
    ]
    result = set(codes)
    for _, subtracts, key, selector in sorted(steps):
        matching = matching_codes(selector, catalogue, key)
        result = result - matching if subtracts else result | matching
    return frozenset(result)


def selected_codes(settings: Settings, catalogue: Catalogue) -> frozenset[str]:
    lists = (
        ("select", tuple(settings.select)),
        ("extend-select", tuple(settings.extend_select)),
        ("ignore", tuple(settings.ignore)),
    )
    return _selected(lists, tuple(catalogue.items()))


@lru_cache(maxsize=64)  # It is asked for every file.
def _selected(
    lists: tuple[tuple[str, tuple[str, ...]], ...], catalogue: tuple[tuple[str, str], ...]
) -> frozenset[str]:
    return adjusted((), lists, dict(catalogue))


def _specificity(selector: str, catalogue: Catalogue) -> int:
    if selector in catalogue or selector in catalogue.values():
        return sys.maxsize
    return 0 if selector == "ALL" else len(selector)
