"""Calls a helper that the file or its project already has, in place of writing it again."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from gradlint.codemods import places, sharing
from gradlint.codemods.draft import Draft
from gradlint.codemods.edits import indent_unit
from gradlint.codemods.neighbours import Neighbour
from gradlint.finding import Helper
from gradlint.outline.marimo import is_marimo
from gradlint.outline.module import Module
from gradlint.outline.syntax import imported_name, imported_path


def own_root(draft: Draft) -> str | None:
    """Return the name of the project's own exact, guarded square root, if it is at hand."""
    neighbours = draft.neighbours

    def roots(module: Module) -> Iterable[str]:
        found = neighbours.roots_in(module) if neighbours else {}
        return (name for name, it in found.items() if it.name == draft.framework.name)

    return None if draft.spelling.is_passed_in else _at_hand(roots, draft)


def own_function(definition: str, draft: Draft) -> str | None:
    """Return the name of a function that has the same parameters and body, if one is at hand."""
    (function,) = ast.parse(definition).body
    assert isinstance(function, ast.FunctionDef)
    wanted = sharing.meaning(function, draft.module.origins | _new_origins(draft))
    return _at_hand(lambda it: (each.name for each in sharing.functions_meaning(wanted, it)), draft)


def offer_to_share(lines: Sequence[str], draft: Draft) -> None:
    """Note a helper that the `helpers` module lacks. `--fix` adds it there, and starts again."""
    home = draft.neighbours.home if draft.neighbours and _can_import(draft) else None
    if home is None:
        return
    unit = indent_unit(draft.module)
    text = re.sub(rf"(?m)^({unit})+", lambda it: "\t" * it[0].count(unit), "\n".join(lines))
    names = dict.fromkeys(it.id for it in ast.walk(ast.parse(text)) if isinstance(it, ast.Name))
    new = dict(zip(_new_origins(draft), draft.spelling.helper_imports, strict=True))
    found = (new.get(name) or sharing.import_line(name, draft.module) for name in names)
    imports = sorted(filter(None, found), key=lambda line: (line.startswith("from"), line))
    path = home.module.path if home.module else None
    helper = Helper(path or f"{home.stem}.py", tuple(imports), text)
    parameters = {it.arg for it in ast.walk(ast.parse(text)) if isinstance(it, ast.arg)}
    foreign = (it for it in names if it in draft.module.origins and it not in parameters)
    is_portable = all(sharing.import_line(name, draft.module) for name in foreign)
    if is_portable and (home.module is None or sharing.can_hold(home.module, helper)):
        draft.to_share.append(helper)


def _new_origins(draft: Draft) -> dict[str, str]:
    return sharing.origins_of(draft.spelling.helper_imports)


def _at_hand(names_in: Callable[[Module], Iterable[str]], draft: Draft) -> str | None:
    own = (name for name in names_in(draft.module) if _is_usable(name, draft))
    if name := next(own, None):
        return name
    for neighbour, is_home in _sources(draft):
        for name in names_in(neighbour.module) if neighbour.module else ():
            if imported := _imported_as(name, neighbour, draft):
                return imported
            is_offered = is_home or not name.startswith("_")
            if is_offered and _import(name, neighbour, draft):
                return name
    return None


def _is_usable(name: str, draft: Draft) -> bool:
    binder = draft.module.bindings[name][-1]
    # The scope of code outside functions holds the helper itself.
    is_shadowed = name in draft.scope.bound and binder not in draft.scope.parents
    return not is_shadowed and draft.is_at_hand(binder)


def _sources(draft: Draft) -> Iterator[tuple[Neighbour, bool]]:
    if neighbours := draft.neighbours:
        if neighbours.home:
            yield neighbours.home, True
        yield from (
            (it, False) for statement, it in neighbours.imported if draft.has_run(statement)
        )


def _imported_as(name: str, neighbour: Neighbour, draft: Draft) -> str | None:
    for statement, imported in draft.neighbours.imported if draft.neighbours else ():
        if imported.stem == neighbour.stem and isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                own = imported_name(alias)
                path = f"{imported.name}{'.' * bool(imported.name.strip('.'))}{name}"
                is_last = draft.module.bindings[own][-1] is statement
                if imported_path(statement, alias) == path and is_last and _is_usable(own, draft):
                    return own
    return None


def _can_import(draft: Draft) -> bool:
    module = draft.module
    last = places.last_import(module, module.source.line_starts[draft.spelling.row - 1])
    return bool(last and places.rest_of_line(module, last)) and not is_marimo(module.source.text)


def _import(name: str, neighbour: Neighbour, draft: Draft) -> bool:
    module, neighbours = draft.module, draft.neighbours
    is_taken = name in module.bindings or name in draft.scope.names | draft.scope.bound
    if (
        not neighbours
        or is_taken
        or not _can_import(draft)
        or neighbours.leads_back(neighbour.stem)
    ):
        return False
    if draft.helper_names.setdefault(name, neighbour.stem) != neighbour.stem:
        return False
    draft.borrowed.setdefault(neighbour.name, set()).add(name)
    return True
