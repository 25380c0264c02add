"""Adds the helpers that fixes need to the module that the `helpers` setting names."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gradlint.finding import Helper
from gradlint.source import (
    Source,
    UnreadableSource,
    UnwritableSource,
    bytes_source,
    display_name,
    parse,
    read_source,
)
from gradlint.source.writing import write_file


def module_at(path: Path) -> Source:
    """Read the module. One that is yet to be made is empty."""
    return read_source(path) if path.exists() else bytes_source(b"", display_name(path), path)


def with_helpers(source: Source, helpers: Iterable[Helper]) -> Source:
    """Return the same source if it has them all, or cannot hold those that it lacks."""
    from gradlint.codemods.sharing import with_helper
    from gradlint.outline.module import Module

    for helper in dict.fromkeys(helpers):
        with suppress(UnreadableSource, UnwritableSource):
            if helper.path == str(source.path):
                new = with_helper(Module(source, parse(source)), helper) or source
                parse(new)
                source = new
    return source


def extended(helpers: Iterable[Helper]) -> list[tuple[Source, Source]]:
    """Return each module on disk that lacks some of the helpers, and what it becomes with them."""
    helpers = [*helpers]
    old = [module_at(Path(path)) for path in dict.fromkeys(each.path for each in helpers)]
    return [(each, new) for each in old if (new := with_helpers(each, helpers)) is not each]


def save(old: Source, new: Source) -> None:
    digest = old.digest if old.is_from_disk else None
    write_file(Path(old.path or ""), new.to_bytes(), expected_digest=digest)
