"""Spells a framework's function with the names that a file already has, or adds an import."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping

from gradlint.codemods.cells import is_bound_for
from gradlint.codemods.code import Unwritable
from gradlint.codemods.scope import ScopeIndex
from gradlint.frameworks import canonical, framework_of
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Node
from gradlint.outline.module import Module
from gradlint.outline.syntax import dotted_name, imported_name, imported_path

Namespace = tuple[str, str]
"""A module's or function's full path, and how the file writes it."""


_LOCALS_OF_HELPERS = frozenset(
    {"x", "y", "ord", "axis", "keepdims", "keep", "exponent"}
    | {"nonzero", "root", "power", "length", "at_origin"}
)


class Spelling:
    def __init__(
        self,
        module: Module,
        scope: ScopeIndex,
        calls: Iterable[Node],
        row: int,
        aliases: Mapping[str, str],
    ) -> None:
        self._module = module
        self._scope = scope
        self.row = row
        self.is_global = False
        """Whether the code goes to the top level of the file."""
        self._aliases = aliases
        self._calls = list(calls)
        self.new_imports: dict[str, ast.stmt] = {}
        """Each statement, with the framework's own import that it goes beside."""
        self.helper_imports: dict[str, ast.stmt] = {}
        """The same for a helper's body. They count only if the helper goes into this file."""

    def of(self, path: str, framework: Framework) -> str:
        """Return the shortest way to write `path` here; the nearest call's way on a tie."""
        namespaces = [*self._from_calls(), *self._from_imports()]
        usable = [
            (prefix, written)
            for prefix, written in namespaces
            if f"{path}.".startswith(f"{prefix}.") and self._is_usable(written.partition(".")[0])
        ]
        prefix, written = (
            max(usable, key=lambda each: len(each[0])) if usable else self._import(path, framework)
        )
        return written + path[len(prefix) :]

    @property
    def is_passed_in(self) -> bool:
        """Whether the code calls the framework through a variable, which may also hold NumPy."""
        imported = {imported_name(alias) for each in self._scope.imports for alias in each.names}
        roots = {it.partition(".")[0] for path, it in self._from_calls() if framework_of(path)}
        return any(each in self._scope.bound and each not in imported for each in roots)

    def _is_usable(self, name: str) -> bool:
        """A name that is one of two libraries, by a `try` or an `if`, may lack any function."""
        paths = {
            canonical(imported_path(statement, alias))
            for statement in (*self._module.imports, *self._scope.imports)
            for alias in statement.names
            if imported_name(alias) == name
        }
        is_shared = name in self._module.bindings and name not in self._scope.bound
        is_local = any(name in map(imported_name, it.names) for it in self._local_imports)
        is_seen_in_helper = is_shared and not is_local and name not in _LOCALS_OF_HELPERS
        return len(paths) <= 1 and (not self.is_global or is_seen_in_helper)

    @property
    def _local_imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [each for each in self._scope.imports if each not in self._module.imports]

    def _beside(self, framework: Framework) -> ast.stmt:
        """Return the import of a framework that is sure to have run: the code uses its names."""
        local = [] if self.is_global else self._local_imports
        for statement in (*local, *self._module.imports):
            for alias in statement.names if statement.lineno <= self.row else ():
                name = imported_name(alias)
                is_own = framework_of(imported_path(statement, alias)) is framework
                has_run = not self._is_conditional(statement) or name in self._called_names
                if is_own and has_run and self._is_usable(name):
                    return statement
        raise Unwritable

    @property
    def _called_names(self) -> set[str]:
        return {dotted_name(node.syntax).partition(".")[0] for node in self._calls}

    def _from_calls(self) -> Iterator[Namespace]:
        for node in self._calls:
            path, function = node.label or "", getattr(node.syntax, "func", None)
            while isinstance(function, ast.Attribute) and path.endswith(f".{function.attr}"):
                path, function = path.rpartition(".")[0], function.value
                if not any(isinstance(part, ast.Call) for part in ast.walk(function)):
                    yield canonical(path), ast.unparse(function)

    def _from_imports(self) -> Iterator[Namespace]:
        at_top = [each for each in self._module.imports if each.lineno <= self.row]
        at_top = [each for each in at_top if is_bound_for(self._module, each, self.row)]
        local = [each for each in self._scope.imports if each.lineno <= self.row]
        for statement in (*local, *at_top):
            if self._is_conditional(statement):
                continue
            for alias in statement.names:
                name = imported_name(alias)
                if statement in local or self._still_means(name, statement):
                    path = imported_path(statement, alias)
                    yield canonical(self._aliases.get(path, path)), name

    def _still_means(self, name: str, statement: ast.stmt) -> bool:
        """Whether nothing shadows or rebinds a name that the top of the file imports."""
        binders = self._module.bindings.get(name, [statement])
        is_package = all(isinstance(each, ast.Import) for each in binders)
        return name not in self._scope.bound and (is_package or binders[-1] is statement)

    def _is_conditional(self, statement: ast.stmt) -> bool:
        """Whether an import may not have run, as under `if TYPE_CHECKING`."""
        parent = self._scope.parents.get(statement)
        if parent is not None and not isinstance(parent, ast.Module):
            return not isinstance(parent, ast.FunctionDef) or not parent.lineno <= self.row <= (
                parent.end_lineno or 0
            )
        return statement.col_offset > 0 and statement not in self._module.tree.body

    def _import(self, path: str, framework: Framework) -> Namespace:
        if self._module.packages[:1] == [path.partition(".")[0]]:
            raise Unwritable  # inside the framework itself, a new import may be circular
        for prefix, (name, statement) in sorted(framework.imports.items(), reverse=True):
            taken = name in self._module.bindings or name in self._scope.names | self._scope.bound
            if path.startswith(f"{prefix}.") and not taken:
                line = statement.format(package=self._real_package(prefix))
                imports = self.helper_imports if self.is_global else self.new_imports
                imports[line] = self._beside(framework)
                return prefix, name
        raise Unwritable

    def _real_package(self, prefix: str) -> str:
        """Return the package, under the name that this file knows, that holds a module."""
        for node in self._calls:
            owner = (node.label or "").rpartition(".")[0]
            if framework_of(owner) and canonical(owner) == prefix:
                return owner.rpartition(".")[0]
        return prefix.rpartition(".")[0]
