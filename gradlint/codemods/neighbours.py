"""The project's modules that a fixed file can import a helper from, and be sure that it works."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gradlint.frameworks import framework_of
from gradlint.frameworks.table import Framework
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.paths import inside, stem_of, upward
from gradlint.settings import Settings

RootsIn = Callable[[Module], Mapping[str, Framework]]
"""Gives a module's names for guarded square roots, each with its framework."""


class Neighbour(NamedTuple):
    stem: str
    """Its path without `.py` or `/__init__.py`."""
    name: str
    """As the fixed file writes it after `from`."""
    module: Module | None
    """None if it is yet to be made."""


class Neighbours:
    def __init__(
        self, module: Module, importer: Importer, settings: Settings, roots_in: RootsIn
    ) -> None:
        self._module, self._importer, self._settings = module, importer, settings
        self.roots_in = roots_in

    @cached_property
    def imported(self) -> list[tuple[ast.stmt, Neighbour]]:
        """The modules that the file is sure to import, each with the statement that does so."""
        return [
            (statement, Neighbour(stem, name, module))
            for statement in self._module.imports
            if statement in self._module.tree.body
            for stem, name in self._targets(self._module, statement)
            if (module := self._importer.load(stem)) not in (None, self._module)
        ]

    @property
    def is_home(self) -> bool:
        return self._home_stem == stem_of(self._module.path or "")

    @cached_property
    def home(self) -> Neighbour | None:
        """The module that the `helpers` setting names, if this file can import it."""
        stem, name = self._home_stem, self._settings.helpers
        if stem is None or name is None or self.is_home or not self._is_on_path(stem, name):
            return None
        module = self._importer.load(stem)
        if (module is None and self._importer.exists(stem)) or self.leads_back(stem):
            return None
        return Neighbour(stem, self._as_written(name), module)

    def leads_back(self, stem: str) -> bool:
        """Whether importing a module may import the fixed file, which would close a circle."""
        started = {*upward(self._module.folder or "")}  # Their `__init__.py` does not run again.
        if stem in started:
            return True
        pending, seen = [stem], set()
        while pending:
            for each in upward(pending.pop()):
                if each not in seen and each not in started:
                    seen.add(each)
                    module = self._importer.load(each)
                    if module is self._module:
                        return True
                    pending += self._imported_stems(module)
                    if started.intersection(self._read_packages(module)):
                        return True
        return False

    def _imported_stems(self, module: Module | None) -> list[str]:
        found = (self._targets(module, it) for it in module.imports) if module else ()
        return [stem for targets in found for stem, _ in targets]

    def _read_packages(self, module: Module | None) -> Iterator[str]:
        """Yield the packages that must have bound a name, as for `from pkg import Model`."""
        for statement in module.imports if module else ():
            if module and isinstance(statement, ast.ImportFrom):
                for stem, _ in islice(self._targets(module, statement), 1):
                    if not all(
                        self._importer.exists(inside(stem, it.name)) for it in statement.names
                    ):
                        yield stem

    @cached_property
    def _home_stem(self) -> str | None:
        if not self._settings.helpers or not self._module.path:
            return None
        top, *parts = self._settings.helpers.split(".")
        if found := self._importer.find_top_level(self._module, top):
            return inside(found, *parts)
        root = self._settings.root or Path.cwd()
        is_in_src = Path(self._module.path).is_relative_to(root / "src")
        return None if parts else str(root / "src" / top if is_in_src else root / top)

    def _is_on_path(self, stem: str, name: str) -> bool:
        """Whether the folder that holds a module's package is on `sys.path` when the file runs."""
        module, holder = self._module, stem[: -len(name) - 1]
        own_root = (module.folder or "").removesuffix(inside("", *filter(None, module.packages)))
        # `python pkg/train.py` puts `pkg` on the path, and not the folder that holds it.
        is_script = "__main__" in module.source.text or module.source.cells is not None
        has_relative = any(getattr(each, "level", 0) for each in module.imports)
        if holder == (module.folder if is_script and not has_relative else own_root):
            return True
        absolute = (each for _, each in self.imported if not each.name.startswith("."))
        return any(each.stem[: -len(each.name) - 1] == holder for each in absolute)

    def _as_written(self, name: str) -> str:
        """Return a relative name, if the file imports its own package in that way."""
        packages, parts = self._module.packages, name.split(".")
        shared = sum(packages[:at] == parts[:at] for at in range(1, len(parts)))
        if not shared or not any(getattr(each, "level", 0) for each in self._module.imports):
            return name
        return "." * (len(packages) - shared + 1) + ".".join(parts[shared:])

    def _targets(
        self, module: Module, statement: ast.Import | ast.ImportFrom
    ) -> Iterator[tuple[str, str]]:
        """Yield the stem and written name of each of the project's modules that an import loads."""
        if isinstance(statement, ast.Import):
            names = [each.name for each in statement.names]
        else:
            base = "." * statement.level + (statement.module or "")
            dot = "." * bool(statement.module)
            names = [base, *(f"{base}{dot}{each.name}" for each in statement.names)]
        for name in names:
            if (stem := self._stem(module, name)) and self._importer.exists(stem):
                yield stem, name

    def _stem(self, module: Module, name: str) -> str | None:
        parts = [*filter(None, name.split("."))]
        if level := len(name) - len(name.lstrip(".")):
            start = next(islice(upward(module.folder or ""), level - 1, None), None)
        else:
            is_foreign = framework_of(name) and module.packages[:1] != parts[:1]
            start = None if is_foreign else self._importer.find_top_level(module, parts.pop(0))
        return start and inside(start, *parts)
