"""Finds the guarded square root that a project already has, for a fix to call."""

from __future__ import annotations

from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from gradlint.analysis.aftermath.roots import exact_root_in
from gradlint.engine.checking import lowering_of
from gradlint.frameworks.table import Framework
from gradlint.lower.lowering import Lowering
from gradlint.lower.values import Function
from gradlint.ops import Op
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.settings import Settings

if TYPE_CHECKING:
    from gradlint.codemods.neighbours import Neighbours


def neighbours_of(module: Module, importer: Importer, settings: Settings) -> Neighbours:
    from gradlint.codemods.neighbours import Neighbours  # LibCST is slow to import

    roots_in = cache(lambda it: guarded_roots(lowering_of(it, importer, settings)))
    return Neighbours(module, importer, settings, roots_in)


def guarded_roots(lowering: Lowering) -> dict[str, Framework]:
    """Return the file's names for functions that are `sqrt` exactly, with a double `where`."""
    module, shared = lowering.checked, lowering.shared
    with closing(lowering):
        ctx = shared.new_graph(module)
        named = (each for each in module.bindings if str(Op.SQRT) in each.lower())
        values = {name: shared.names.global_value(ctx, module, name) for name in named}
        return {
            name: framework
            for name, value in values.items()
            if isinstance(value, Function) and (framework := _guards_root_in(value, lowering))
        }


def _guards_root_in(function: Function, lowering: Lowering) -> Framework | None:
    outline = function.outline
    if len(outline.parameters) != 1 or outline.decorators or outline.parent:
        return None
    graph = lowering.lower(outline, function.module)
    result = next((each for each, frame in graph.returned.items() if frame.caller is None), None)
    return exact_root_in(result, outline.parameters[0][0]) if result else None
