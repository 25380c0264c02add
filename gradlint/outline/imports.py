"""Finds the file behind an import, and records every path that the answer depended on."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from itertools import islice

from gradlint.outline.mentions import answer, question
from gradlint.outline.module import Module
from gradlint.outline.paths import INSTALL_FOLDERS, PROJECT_MARKERS, inside, upward
from gradlint.outline.project import Project
from gradlint.source import Source


class Importer:
    """Resolves imports while one file is checked.

    A module is known by its *stem*: its path without `.py` or `/__init__.py`.
    """

    def __init__(self, project: Project, checked: Module) -> None:
        self.dependencies: dict[str, str | None] = {}
        self.has_read_all = True
        """False once a file that mattered could not be read or parsed."""
        self._project = project
        self._checked = checked
        self.checked_path = checked.path
        self._modules: dict[str, Module | None] = {}
        self._roots: dict[str, str] = {}
        self._packages: dict[tuple[str, str], str | None] = {}
        self._place(checked)

    def _place(self, module: Module) -> None:
        module.packages = self.package_name(module.folder).split(".") if module.folder else []

    def mentioning(self, name: str) -> list[str] | None:
        """Return the project's other files that hold a word, or None if there are too many."""
        path = self._checked.path
        if path is None:
            return []
        found = self._project.mentions.others(path, name)
        self.dependencies[question(path, name)] = answer(found)
        return found

    def text(self, path: str) -> bytes:
        data, self.dependencies[path] = self._project.read(path)
        return data

    def source(self, path: str) -> Source | None:
        """Return the text of a file without parsing it."""
        if path == (self._checked.path or ""):
            return self._checked.source
        self.digest(path)
        return self._project.source(path)

    def digest(self, path: str) -> str:
        found = self.dependencies[path] = self._project.digest(path)
        return found

    @cached_property
    def root(self) -> str:
        """The folder of the whole project."""
        return self._project.mentions.extent(self._checked.folder or "").root

    def module_at(self, path: str) -> Module | None:
        if path == (self._checked.path or ""):
            return self._checked
        module, self.dependencies[path] = self._project.load(path)
        self.has_read_all &= module is not None
        if module:
            self._place(module)
        return module

    def path_of(self, stem: str) -> str | None:
        paths = (inside(stem, "__init__.py"), f"{stem}.py")
        return next((it for it in paths if it == self._checked.path or self.has(it)), None)

    def locate(self, folder: str, name: str) -> tuple[str, str] | None:
        """Return the stem and the full name of the project's own module that an import finds."""
        parts = name.lstrip(".").split(".") if name.strip(".") else []
        if level := len(name) - len(name.lstrip(".")):
            above = next(islice(upward(folder), level - 1, None), None)
            full = above and ".".join(filter(None, [self.package_name(above), *parts]))
            return (inside(above, *parts), full or ".") if above else None
        if (folder, parts[0]) not in self._packages:
            self._packages[folder, parts[0]] = self._search(folder, parts[0])
        stem = self._packages[folder, parts[0]]
        return (inside(stem, *parts[1:]), name) if stem else None

    def find_top_level(self, module: Module, name: str) -> str | None:
        """Return the stem that `import name` finds in the project, from some module."""
        found = self.locate(module.folder, name) if module.folder else None
        return found[0] if found else None

    def load(self, stem: str) -> Module | None:
        """Return the module at a stem, if there is a readable one."""
        if stem not in self._modules:
            path = self.path_of(stem)
            self._modules[stem] = self.module_at(path) if path else None
        return self._modules[stem]

    def exists(self, stem: str) -> bool:
        """Whether a stem is a module or a package, with or without `__init__.py`."""
        return self.has(f"{stem}.py") or self.has(stem)

    def package_name(self, folder: str) -> str:
        """Return the dotted name of the package in `folder`, empty if it is none."""
        return folder[len(self._root(folder)) + 1 :].replace(os.sep, ".")

    def _search(self, folder: str, name: str) -> str | None:
        root = self._root(folder)
        is_standard = name in sys.stdlib_module_names
        if is_standard and root != folder:
            return None
        own_package = next((each for each in upward(folder) if each.endswith(os.sep + name)), None)
        if any(each.endswith(INSTALL_FOLDERS) for each in upward(root)):
            # The neighbours of an installed package are other people's projects.
            return own_package
        stems = [inside(each, name) for each in (root, *self._project_roots(root))]
        for stem in stems:
            if self.has(f"{stem}.py") or self.has(inside(stem, "__init__.py")):
                return stem
        return None if is_standard else own_package or next(filter(self.has, stems), None)

    def _root(self, folder: str) -> str:
        """Return the folder that holds the outermost package around `folder`."""
        if folder not in self._roots:
            plain = (each for each in upward(folder) if not self.has(inside(each, "__init__.py")))
            self._roots[folder] = next(plain, "")
        return self._roots[folder]

    def _project_roots(self, root: str) -> tuple[str, ...]:
        """Return where scripts and tests find the packages of the project around them."""
        for folder in upward(root):
            if any(self.has(inside(folder, marker)) for marker in PROJECT_MARKERS):
                return folder, inside(folder, "src")
        return ()

    def has(self, path: str) -> bool:
        if path not in self.dependencies:
            self.dependencies[path] = "" if self._project.exists(path) else None
        return self.dependencies[path] is not None
