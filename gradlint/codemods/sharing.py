"""Compares helper functions across files, and adds them to the module that holds them all."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from weakref import WeakKeyDictionary

from gradlint.codemods.edits import indent_unit
from gradlint.codemods.places import rest_of_line
from gradlint.finding import Helper
from gradlint.frameworks import framework_of
from gradlint.outline.module import Module
from gradlint.outline.syntax import DEFINITIONS, imported_name, imported_path
from gradlint.settings import VERSIONED_FRAMEWORKS
from gradlint.source import Replacement, Source

Meaning = tuple[str, ...]

_FOUND = WeakKeyDictionary[Module, dict[Meaning, list[ast.FunctionDef]]]()
_HEADER = '"""Operations whose gradients stay finite where those of the plain ones do not."""'


def meaning(function: ast.FunctionDef, origins: Mapping[str, str]) -> Meaning:
    """Return a function as text to compare: without its name, docstring and annotations."""
    own = [each.arg for each in function.args.args]

    def resolved(name: re.Match[str]) -> str:
        return name[0] if name[0] in own else origins.get(name[0], name[0])

    code = (re.sub(r"(?<![\w.])\w+", resolved, ast.unparse(each)) for each in _parts(function))
    return (*own, *code)


def _parts(function: ast.FunctionDef) -> list[ast.AST]:
    signature = function.args
    body = function.body[ast.get_docstring(function, clean=False) is not None :]
    return [*signature.posonlyargs, *signature.kwonlyargs, *signature.defaults, *body]


def functions_meaning(wanted: Meaning, module: Module) -> list[ast.FunctionDef]:
    known = _FOUND.setdefault(module, {})  # each fix in a file asks again
    if wanted not in known:
        known[wanted] = [*_find(wanted, module)]
    return known[wanted]


def _find(wanted: Meaning, module: Module) -> Iterator[ast.FunctionDef]:
    for each in module.tree.body:
        if isinstance(each, ast.FunctionDef) and not each.decorator_list:
            room = len(wanted) - len(each.args.args)
            is_as_long = len(each.body) <= room + 1 and len(_parts(each)) == room
            is_candidate = is_as_long and module.bindings[each.name] == [each]
            if is_candidate and meaning(each, module.origins) == wanted:
                yield each


def import_line(name: str, module: Module) -> str | None:
    """Return the statement by which a file imports a name from a framework, for that name alone."""
    for statement in module.imports:
        for alias in statement.names:
            if imported_name(alias) == name and framework_of(imported_path(statement, alias)):
                source = (
                    f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                )
                return f"{source}import {ast.unparse(alias)}"
    return None


def can_hold(module: Module, helper: Helper) -> bool:
    """A second framework there would have to be installed wherever the first is used."""
    origins = origins_of(helper.imports)
    own, needed = _frameworks(module.origins), _frameworks(origins)
    is_clash = any(
        name in module.bindings and module.origins.get(name) != path
        for name, path in origins.items()
    )
    has_plain_lines = all(rest_of_line(module, each) for each in module.tree.body)
    return not is_clash and (not own or needed <= own) and has_plain_lines


def with_helper(module: Module, helper: Helper) -> Source | None:
    """Return the module with a helper at its end, or None if it has it or cannot hold it."""
    (function,) = ast.parse(helper.definition).body
    assert isinstance(function, ast.FunctionDef)
    is_there = functions_meaning(meaning(function, origins_of(helper.imports)), module)
    if is_there or not can_hold(module, helper):
        return None
    source, unit = module.source, indent_unit(module)
    names = (function.name if at == 1 else f"{function.name}_{at}" for at in count(1))
    name = next(each for each in names if each not in module.bindings)
    definition = helper.definition.replace(function.name, name, 1)
    definition = re.sub(r"(?m)^\t+", lambda tabs: unit * len(tabs[0]), definition)
    if not source.text.strip():
        imports = "\n\n" * bool(helper.imports) + "\n".join(helper.imports)
        text = f"{_HEADER}{imports}\n\n\n{definition}\n"
        return source.edited([Replacement(0, len(source.text), text.replace("\n", source.newline))])
    end = len(source.text.rstrip())
    changes = [*_missing_imports(module, helper), (end, len(source.text), f"\n\n\n{definition}\n")]
    return source.edited(
        [Replacement(a, b, c.replace("\n", source.newline)) for a, b, c in changes]
    )


def _missing_imports(module: Module, helper: Helper) -> Iterator[tuple[int, int, str]]:
    body = module.tree.body
    first = next((at for at, it in enumerate(body) if isinstance(it, DEFINITIONS)), len(body))
    has_run = {name for name, binders in module.bindings.items() if binders[0] in body}
    lines = [
        it
        for it, name in zip(helper.imports, origins_of(helper.imports), strict=True)
        if name not in has_run
    ]
    if not lines:
        return
    imports = [each for each in body[:first] if each in module.imports]
    after = imports[-1:] or body[: ast.get_docstring(module.tree) is not None]
    if after and (ending := rest_of_line(module, after[0])):
        yield ending.end(), ending.end(), "\n" * (not imports) + "".join(f"\n{it}" for it in lines)
    else:
        rows = [
            it.lineno for each in body[:1] for it in (*getattr(each, "decorator_list", ()), each)
        ]
        at = module.source.line_starts[rows[0] - 1] if rows else len(module.source.text.rstrip())
        yield at, at, "\n".join([*lines, "", "", ""] if rows else ["", "", *lines])


def origins_of(imports: Iterable[str]) -> dict[str, str]:
    """Return the dotted path behind the one name that each import line binds."""
    statements = (ast.parse(line).body[0] for line in imports)
    return {
        imported_name(each.names[0]): imported_path(each, each.names[0])
        for each in statements
        if isinstance(each, ast.Import | ast.ImportFrom)
    }


def _frameworks(origins: Mapping[str, str]) -> set[str]:
    return {path.partition(".")[0] for path in origins.values()} & {*VERSIONED_FRAMEWORKS}
