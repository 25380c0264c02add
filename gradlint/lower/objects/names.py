"""Resolves names: variables, a module's own names, imports and re-exports."""

import ast
from collections.abc import Mapping
from itertools import chain

from gradlint.frameworks import FUNCTIONS, find_row, framework_of, has_table
from gradlint.ir.nodes import Node, Syntax
from gradlint.lower.context import Context
from gradlint.lower.merging import merge
from gradlint.lower.syntax.assignments import assigned_value
from gradlint.lower.values import External, Function, Package, Value
from gradlint.ops import Op
from gradlint.outline.imports import Importer
from gradlint.outline.mentions import STAR_IMPORT
from gradlint.outline.module import Module
from gradlint.outline.paths import inside, module_name
from gradlint.outline.syntax import imported_name

_BUILTINS = frozenset({"super", "object"}) | {
    path.removeprefix("builtins.") for path in FUNCTIONS if path.startswith("builtins.")
}
_MOST_NESTED_LOOKUPS = 40
_MOST_REEXPORTS = 40
_FEW_STAR_IMPORTS = 30


class Names:
    def __init__(self, importer: Importer, aliases: Mapping[str, str]) -> None:
        self.aliases = aliases
        self._importer = importer
        self._globals: dict[tuple[Module, str], Value | None] = {}
        self._followed: dict[tuple[str | None, str], Value] = {}
        self._origins: dict[tuple[Module, ast.ImportFrom], Value] = {}
        self._nested_lookups = 0

    def lookup(self, ctx: Context, name: str, syntax: Syntax) -> Value:
        scope = ctx.scope
        while scope is not None:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        if value := self.global_value(ctx, ctx.frame.module, name):
            return value
        if name in _BUILTINS:
            return External(f"builtins.{name}")
        return ctx.unknown(name, syntax, Op.ATTRIBUTE)

    def global_value(self, ctx: Context, module: Module, name: str) -> Value | None:
        """Return what a name of a module stands for, or None if the module does not bind it."""
        if name not in module.bindings and "*" not in module.bindings:
            return None
        key = (module, name)
        if key not in self._globals and self._nested_lookups < _MOST_NESTED_LOOKUPS:
            self._globals[key] = None  # so that a name defined by itself ends the search
            self._nested_lookups += 1
            self._globals[key] = self._find_global(ctx, module, name)
            self._nested_lookups -= 1
        return self._globals.get(key)

    def _find_global(self, ctx: Context, module: Module, name: str) -> Value | None:
        binders = module.bindings.get(name)
        if not binders:
            return self._star_imported(ctx, module, name)
        last = binders[-1]
        assert isinstance(last, ast.stmt)
        # An import wins over its fallback in `except ImportError`.
        for binder in binders if last.col_offset else [last]:
            if isinstance(binder, (ast.Import, ast.ImportFrom)):
                alias = next(each for each in binder.names if imported_name(each) == name)
                return self.imported(ctx, module, binder, alias)
        if isinstance(last, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return Function(module.function(last, None), module)
        if isinstance(last, ast.ClassDef):
            return ctx.shared.heap.class_of(module, module.class_(last, None))
        scratch = ctx.scratch(module)
        values = [assigned_value(scratch, binder, name) for binder in binders]
        known = [(value, None) for value in values if value is not None]
        if len(known) < len(values) or name in module.rebound_globals:
            return scratch.unknown(name, last)
        value = merge(scratch, known, last)
        if isinstance(value, Node) and value.name is None:
            value.name = name
        return value

    def _star_imported(self, ctx: Context, module: Module, name: str) -> Value | None:
        statements = module.bindings.get("*", ())
        for statement in chain(self._likely_exporters(module, name), reversed(statements)):
            assert isinstance(statement, ast.ImportFrom)
            origin = self._origin(module, statement)
            if isinstance(origin, External):
                if find_row(f"{origin.path}.{name}"):
                    return External(f"{origin.path}.{name}", module)
                origin = self.follow(ctx, origin)
            if isinstance(origin, Package):
                exporter = self._importer.load(origin.stem)
                if exporter and (value := self.global_value(ctx, exporter, name)):
                    return value
        return None

    def _likely_exporters(self, module: Module, name: str) -> list[ast.ImportFrom]:
        """Of many star imports, return those that may hold a name, last first, to read fewer."""
        if len(module.bindings["*"]) <= _FEW_STAR_IMPORTS:
            return []
        spelling, passing_on = map(self._importer.mentioning, (name, STAR_IMPORT))
        if spelling is None or passing_on is None:
            return []
        found = set(module.framework_star_imports)
        for path in (*spelling, *passing_on, self._importer.checked_path):
            found.update(module.star_imports.get(module_name(path), ()))
        return sorted(found, key=lambda each: (each.lineno, each.col_offset), reverse=True)

    def imported(
        self, ctx: Context, module: Module, statement: ast.Import | ast.ImportFrom, alias: ast.alias
    ) -> Value:
        """Return what one part of an import statement binds."""
        if isinstance(statement, ast.Import):
            return self._module(module, alias.name if alias.asname else imported_name(alias))
        origin = self._origin(module, statement)
        if isinstance(origin, (External, Package)):
            return self.member(ctx, origin, alias.name)
        return External(alias.name)

    def _origin(self, module: Module, statement: ast.ImportFrom) -> Value:
        if (module, statement) not in self._origins:
            self._origins[module, statement] = self._module(
                module, "." * statement.level + (statement.module or "")
            )
        return self._origins[module, statement]

    def _module(self, importer: Module, name: str) -> Value:
        if framework := self._framework(importer, name):
            return framework
        found = self._importer.locate(importer.folder, name) if importer.folder else None
        return (self._framework(importer, found[1]) or Package(*found)) if found else External(name)

    def _framework(self, module: Module, name: str) -> External | None:
        return self._aliased(name) or (External(name, module) if framework_of(name) else None)

    def _aliased(self, name: str) -> External | None:
        for shim, framework in self.aliases.items():
            if name == shim or name.startswith(f"{shim}."):
                return External(framework + name[len(shim) :])
        return None

    def member(self, ctx: Context, owner: External | Package, name: str) -> Value:
        """Return `owner.name`."""
        path = f"{owner.path if isinstance(owner, External) else owner.name}.{name}"
        if self.aliases and (aliased := self._aliased(path)):
            return aliased
        if isinstance(owner, External):
            return External(path, owner.importer)
        stem, module = owner.stem, self._importer.load(owner.stem)
        if module and name in module.bindings and (value := self.global_value(ctx, module, name)):
            return value
        if self._importer.exists(inside(stem, name)):
            return Package(inside(stem, name), path)
        return (module and self.global_value(ctx, module, name)) or External(f".{path}")

    def follow(self, ctx: Context, external: External) -> Value:
        """Resolve a framework's name that no table has, when the project is that framework."""
        if external.importer is None or has_table(external.path.rpartition(".")[0]):
            return external
        key = (external.importer.folder, external.path)
        if key not in self._followed:
            self._followed[key] = external  # so that a circle of imports ends the search
            self._followed[key] = self._follow(ctx, external)
        followed = self._followed[key]
        return external if getattr(followed, "path", None) == external.path else followed

    def _follow(self, ctx: Context, external: External) -> Value:
        for _ in range(_MOST_REEXPORTS):
            top, *parts = external.path.split(".")
            folder = external.importer and external.importer.folder
            found = self._importer.locate(folder, top) if folder else None
            if not found or find_row(external.path):
                break
            value: Value = Package(*found)
            for part in parts:
                if isinstance(value, Package) and self._importer.exists(inside(value.stem, part)):
                    value = Package(inside(value.stem, part), f"{value.name}.{part}")
                elif isinstance(value, (Package, External)):
                    value = self.member(ctx, value, part)
                else:
                    return external
            if not isinstance(value, External):
                return value
            if value.path == external.path or value.importer is None:
                break
            external = value
        return external
