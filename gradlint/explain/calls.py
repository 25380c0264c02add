"""Finds what the calls on a line lead to: the project's own functions, or unknown code."""

from __future__ import annotations

import ast
import builtins
from contextlib import closing
from typing import NamedTuple

from gradlint.driver.location import Location
from gradlint.engine import Project, lowering_of
from gradlint.engine.findings import place_of
from gradlint.finding import Place
from gradlint.frameworks.needs import LAYER_CALLS
from gradlint.ir.nodes import Frame, Graph, Syntax
from gradlint.ops import Op
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.syntax import last_name
from gradlint.settings import Settings

_DEEPEST = 4


class Call(NamedTuple):
    place: Place
    function: str
    """As it is written."""
    bodies: list[Frame]
    """The project's functions that it runs, the called one first. None if it was not followed."""
    unknown: list[str]
    """What those functions call, and gradlint did not follow."""


def calls_at(
    location: Location, module: Module, settings: Settings, project: Project
) -> list[Call]:
    """Leave out the calls of builtins, and of the framework's functions that gradlint knows."""
    written = [
        each
        for each in ast.walk(module.tree)
        if isinstance(each, ast.Call)
        and location.is_in(place_of(module, each))
        and not _is_builtin(each, module)
    ]
    if not written:
        return []
    graph = _graph_through(written, module, settings, project)
    calls = []
    for call in sorted(written, key=module.span):
        frames = [it for it in graph.frames if any(up.call is call for up in it.stack())]
        if frames or not _is_known(call, graph):
            inner = (
                it.module.text(each.func)
                for it in frames
                for each in _calls_in(it)
                if not _is_builtin(each, it.module) and not _is_known(each, graph)
            )
            name = " ".join(module.text(call.func).split())
            calls.append(Call(place_of(module, call), name, frames, [*dict.fromkeys(inner)]))
    return calls


def _graph_through(
    calls: list[ast.Call], module: Module, settings: Settings, project: Project
) -> Graph:
    """A check follows only the calls that may matter to a finding. This follows all of these."""
    function = module.function_at(calls[0].lineno)
    wanted = {*LAYER_CALLS, *module.original_names, *map(last_name, calls)}
    with closing(lowering_of(module, Importer(project, module), settings)) as lowering:
        for _ in range(_DEEPEST):
            graph = lowering.lower(function, module, frozenset(wanted))
            inside = (it for it in graph.frames if any(up.call in calls for up in it.stack()))
            further = {last_name(each) for frame in inside for each in _calls_in(frame)}
            if further <= wanted:
                break
            wanted |= further
    return graph


def _calls_in(frame: Frame) -> list[ast.Call]:
    parts = ast.walk(frame.function.syntax) if frame.function else ()
    return [each for each in parts if isinstance(each, ast.Call)]


def _is_builtin(call: ast.Call, module: Module) -> bool:
    name = getattr(call.func, "id", "")
    return hasattr(builtins, name) and name not in module.bindings


def _is_known(call: Syntax, graph: Graph) -> bool:
    operations = {node.op for node in graph.nodes if node.syntax is call}
    is_followed = any(frame.call is call for frame in graph.frames)
    return is_followed or (
        Op.CALL not in operations and bool(operations or call in graph.pure_calls)
    )
