"""The oldest version of each framework that a project's dependencies allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from gradlint.config.toml_file import entry
from gradlint.settings import VERSIONED_FRAMEWORKS

if TYPE_CHECKING:
    from packaging.specifiers import Specifier

Release = tuple[int, ...]
"""Empty where there is no lower bound."""

_FRAMEWORK_OF = {
    framework + build: framework
    for framework in VERSIONED_FRAMEWORKS
    for build in ("", "-cpu", "-gpu", "-macos")
}


def oldest_versions(pyproject: Mapping[str, Any]) -> dict[str, str]:
    """Return the lower bound of each framework that has one on every platform."""
    # Where both name a package, `[project]` is what an installer obeys.
    bounds = dict(_poetry_bounds(entry(pyproject, "tool", "poetry", "dependencies")))
    bounds.update(_project_bounds(entry(pyproject, "project", "dependencies")))
    builds: dict[str, list[Release]] = defaultdict(list)
    for name, release in bounds.items():
        builds[_FRAMEWORK_OF[name]].append(release)
    return {name: ".".join(map(str, min(it)[:3])) for name, it in builds.items() if min(it)}


def _may_name_a_framework(text: object) -> bool:
    """Spares other projects the import of the parsers."""
    return isinstance(text, str) and any(name in text.lower() for name in VERSIONED_FRAMEWORKS)


def _project_bounds(listed: object) -> Iterator[tuple[str, Release]]:
    by_marker: dict[str, dict[object, Release]] = defaultdict(dict)
    for text in filter(_may_name_a_framework, listed if isinstance(listed, list) else ()):
        from packaging.requirements import InvalidRequirement, Requirement
        from packaging.utils import canonicalize_name

        try:
            requirement = Requirement(text.strip())
        except (InvalidRequirement, RecursionError):
            continue
        if (name := canonicalize_name(requirement.name)) in _FRAMEWORK_OF:
            known = by_marker[name].get(requirement.marker, ())
            by_marker[name][requirement.marker] = max([known, *map(_floor, requirement.specifier)])
    for package, bounds in by_marker.items():
        # An entry without a marker holds everywhere, and is all that holds on some platform.
        yield package, bounds.get(None, min(bounds.values()))


def _floor(specifier: Specifier) -> Release:
    from packaging.version import Version

    if specifier.operator not in (">=", ">", "==", "===", "~="):
        return ()
    try:
        return Version(specifier.version.removesuffix(".*")).release
    except ValueError:  # `===` takes any text.
        return ()


def _poetry_bounds(table: object) -> Iterator[tuple[str, Release]]:
    for key in filter(_may_name_a_framework, table if isinstance(table, dict) else ()):
        from packaging.utils import canonicalize_name

        stated = entry(table, key)
        if (name := canonicalize_name(key)) in _FRAMEWORK_OF:
            # A list has one entry for each platform or version of Python.
            entries = stated if isinstance(stated, list) else [stated]
            yield name, min(map(_poetry_floor, entries), default=())


def _poetry_floor(stated: object) -> Release:
    from poetry.core.constraints.version import parse_constraint

    constraint = entry(stated, "version") if isinstance(stated, dict) else stated
    try:
        ranges = parse_constraint(constraint).flatten() if isinstance(constraint, str) else []
    except ValueError:
        return ()
    return min((tuple(each.min.parts) if each.min else () for each in ranges), default=())
