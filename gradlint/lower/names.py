"""Resolves names: variables, a module's own names, imports and re-exports."""

from __future__ import annotations

import ast
from abc import ABC
from collections.abc import Mapping
from itertools import islice

from gradlint.frameworks import FUNCTIONS, find_row, framework_of
from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Node, Syntax
from gradlint.lower.builder import Builder
from gradlint.lower.values import Class, External, Function, Items, Package, Value
from gradlint.outline.definitions import ClassOutline
from gradlint.outline.imports import Importer, inside, upward
from gradlint.outline.module import Module
from gradlint.outline.syntax import imported_name
from gradlint.outline.vocabulary import has_table

_BUILTINS = frozenset({"super", "object"}) | {
    path.removeprefix("builtins.") for path in FUNCTIONS if path.startswith("builtins.")
}
_MOST_NESTED_LOOKUPS = 40


class Names(Builder, ABC):
    def __init__(self, module: Module, importer: Importer, aliases: Mapping[str, str]) -> None:
        super().__init__(module, importer, aliases)
        self._globals: dict[tuple[Module, str], Value | None] = {}
        self._classes: dict[ClassOutline, Class] = {}
        self._followed: dict[tuple[str | None, str], Value] = {}
        self._origins: dict[tuple[Module, ast.ImportFrom], Value] = {}
        self._nested_lookups = 0

    def class_of(self, module: Module, outline: ClassOutline) -> Class:
        """Return the one value of a class that is not nested in a function."""
        if outline not in self._classes:
            self._classes[outline] = Class(outline, module)
            self.cyclic.append(self._classes[outline])
        return self._classes[outline]

    def lookup(self, name: str, syntax: Syntax) -> Value:
        scope = self.scope
        while scope is not None:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        value = self.global_value(self.frame.module, name)
        if value is not None:
            return value
        if name in _BUILTINS:
            return External(f"builtins.{name}")
        return self.unknown(name, syntax, Op.ATTRIBUTE)

    def global_value(self, module: Module, name: str) -> Value | None:
        """Return what a name of a module stands for, or None if the module does not bind it."""
        if name not in module.bindings and "*" not in module.bindings:
            return None
        key = (module, name)
        if key not in self._globals and self._nested_lookups < _MOST_NESTED_LOOKUPS:
            self._globals[key] = None  # so that a name defined by itself ends the search
            self._nested_lookups += 1
            try:
                self._globals[key] = self._find_global(module, name)
            finally:
                self._nested_lookups -= 1
        return self._globals.get(key)

    def _find_global(self, module: Module, name: str) -> Value | None:
        binders = module.bindings.get(name)
        if not binders:
            return self._star_imported(module, name)
        last = binders[-1]
        assert isinstance(last, ast.stmt)
        # An import wins over its fallback in `except ImportError`.
        for binder in binders if last.col_offset else [last]:
            if isinstance(binder, (ast.Import, ast.ImportFrom)):
                alias = next(each for each in binder.names if imported_name(each) == name)
                return self.imported(module, binder, alias)
        if isinstance(last, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return Function(module.function(last, None), module)
        if isinstance(last, ast.ClassDef):
            return self.class_of(module, module.class_(last, None))
        with self.aside(module):
            values = [self.assigned_value(binder, name) for binder in binders]
            known = [value for value in values if value is not None]
            if len(known) < len(values) or name in module.rebound_globals:
                return self.unknown(name, last)
            value = self.merge([(each, None) for each in known], last)
        if isinstance(value, Node) and value.name is None:
            value.name = name
        return value

    def assigned_value(self, statement: ast.AST, name: str) -> Value | None:
        """Return what a plain assignment gives to `name`."""
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
            return None
        value = self.evaluate(statement.value)
        for target in (
            statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        ):
            if isinstance(target, ast.Name) and target.id == name:
                return value
            if isinstance(target, ast.Tuple) and isinstance(value, Items) and value.exact:
                names = [getattr(each, "id", None) for each in target.elts]
                if name in names and len(names) == len(value.values):
                    return value.values[names.index(name)]
        return None

    def _star_imported(self, module: Module, name: str) -> Value | None:
        for statement in reversed(module.bindings.get("*", ())):
            assert isinstance(statement, ast.ImportFrom)
            origin = self._origin(module, statement)
            if isinstance(origin, External):
                if find_row(f"{origin.path}.{name}"):
                    return External(f"{origin.path}.{name}", module)
                origin = self.follow(origin)
            if isinstance(origin, Package):
                exporter = self.importer.load(origin.stem)
                if exporter and (value := self.global_value(exporter, name)):
                    return value
        return None

    def imported(
        self, module: Module, statement: ast.Import | ast.ImportFrom, alias: ast.alias
    ) -> Value:
        """Return what one part of an import statement binds."""
        if isinstance(statement, ast.Import):
            return self._absolute(module, alias.name if alias.asname else imported_name(alias))
        origin = self._origin(module, statement)
        if isinstance(origin, (External, Package)):
            return self.member(origin, alias.name)
        return External(alias.name)

    def _origin(self, module: Module, statement: ast.ImportFrom) -> Value:
        key = (module, statement)
        if key not in self._origins:
            self._origins[key] = self._find_origin(module, statement)
        return self._origins[key]

    def _find_origin(self, module: Module, statement: ast.ImportFrom) -> Value:
        if not statement.level:
            return self._absolute(module, statement.module or "")
        folder = next(islice(upward(module.folder or ""), statement.level - 1, None), None)
        if folder is None:
            return External(f".{statement.module or ''}")
        parts = statement.module.split(".") if statement.module else []
        name = ".".join(filter(None, [self.importer.package_name(folder), *parts]))
        if aliased := self._aliased(name):
            return aliased
        if framework_of(name):
            return External(name, module)
        return Package(inside(folder, *parts), name)

    def _absolute(self, module: Module, name: str) -> Value:
        if aliased := self._aliased(name):
            return aliased
        if framework_of(name):
            return External(name, module)
        top, *parts = name.split(".")
        stem = self.importer.find_top_level(module, top)
        return External(name) if stem is None else Package(inside(stem, *parts), name)

    def _aliased(self, name: str) -> External | None:
        for shim, framework in self.aliases.items():
            if name == shim or name.startswith(f"{shim}."):
                return External(framework + name[len(shim) :])
        return None

    def member(self, owner: External | Package, name: str) -> Value:
        """Return `owner.name`."""
        path = f"{owner.path if isinstance(owner, External) else owner.name}.{name}"
        if self.aliases and (aliased := self._aliased(path)):
            return aliased
        if isinstance(owner, External):
            return External(path, owner.importer)
        return self._package_member(owner.stem, name, path)

    def _package_member(self, stem: str, name: str, path: str) -> Value:
        module = self.importer.load(stem)
        if module and name in module.bindings and (value := self.global_value(module, name)):
            return value
        if self.importer.exists(inside(stem, name)):
            return Package(inside(stem, name), path)
        return (module and self.global_value(module, name)) or External(f".{path}")

    def follow(self, external: External) -> Value:
        """Resolve a framework's name that no table has, when the project is that framework."""
        if external.importer is None or has_table(external.path.rpartition(".")[0]):
            return external
        key = (external.importer.folder, external.path)
        if key not in self._followed:
            self._followed[key] = external
            self._followed[key] = self._follow(external)
        followed = self._followed[key]
        return external if getattr(followed, "path", None) == external.path else followed

    def _follow(self, external: External) -> Value:
        for _ in range(_MOST_NESTED_LOOKUPS):
            top, *parts = external.path.split(".")
            stem = external.importer and self.importer.find_top_level(external.importer, top)
            if not stem or find_row(external.path):
                break
            value: Value = Package(stem, top)
            for part in parts:
                if isinstance(value, Package) and self.importer.exists(inside(value.stem, part)):
                    value = Package(inside(value.stem, part), f"{value.name}.{part}")
                elif isinstance(value, (Package, External)):
                    value = self.member(value, part)
                else:
                    return external
            if not isinstance(value, External):
                return value
            if value.path == external.path or value.importer is None:
                break
            external = value
        return external
