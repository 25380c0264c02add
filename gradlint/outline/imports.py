"""Finds the file behind an import, and records every path that the answer depended on."""

from __future__ import annotations

import sys
from pathlib import Path

from gradlint.outline.module import Module
from gradlint.outline.project import Project

_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_INSTALL_FOLDERS = ("site-packages", "dist-packages")


class Importer:
    """Resolves imports while one file is checked.

    A module is known by its *stem*: its path without `.py` or `/__init__.py`.
    """

    def __init__(self, project: Project, checked: Module) -> None:
        self.dependencies: dict[str, str | None] = {}
        self._project = project
        self._checked = checked
        self._modules: dict[Path, Module | None] = {}
        self._roots: dict[Path, Path] = {}
        self._packages: dict[tuple[Path, str], Path | None] = {}

    def load(self, stem: Path) -> Module | None:
        """Return the module at a stem, if there is a readable one."""
        if stem not in self._modules:
            self._modules[stem] = self._load(stem)
        return self._modules[stem]

    def exists(self, stem: Path) -> bool:
        """Whether a stem is a module or a package, with or without `__init__.py`."""
        return self._exists(Path(f"{stem}.py")) or self._exists(stem)

    def package_name(self, folder: Path) -> str:
        """Return the dotted name of the package in `folder`, empty if it is none."""
        return ".".join(folder.parts[len(self._root(folder).parts) :])

    def find_top_level(self, importer: Module, name: str) -> Path | None:
        """Return the stem of the project's own module or package that `import name` finds."""
        if importer.source.path is None:
            return None
        key = (importer.source.path.parent, name)
        if key not in self._packages:
            self._packages[key] = self._search(*key)
        return self._packages[key]

    def _search(self, folder: Path, name: str) -> Path | None:
        root = self._root(folder)
        if name in sys.stdlib_module_names and root != folder:
            return None
        own_package = next((each for each in (folder, *folder.parents) if each.name == name), None)
        if any(part in _INSTALL_FOLDERS for part in root.parts):
            # The neighbours of an installed package are other people's projects.
            return own_package
        for candidate in (root, *self._project_roots(root)):
            stem = candidate / name
            if self._exists(Path(f"{stem}.py")) or self._exists(stem / "__init__.py"):
                return stem
        if name in sys.stdlib_module_names:
            return None
        namespaces = (candidate / name for candidate in (root, *self._project_roots(root)))
        return own_package or next(filter(self._exists, namespaces), None)

    def _root(self, folder: Path) -> Path:
        """Return the folder that holds the outermost package around `folder`."""
        if folder not in self._roots:
            inside = folder.parent != folder and self._exists(folder / "__init__.py")
            self._roots[folder] = self._root(folder.parent) if inside else folder
        return self._roots[folder]

    def _project_roots(self, root: Path) -> tuple[Path, ...]:
        """Return where scripts and tests find the packages of the project around them."""
        for folder in (root, *root.parents):
            if any(self._exists(folder / marker) for marker in _PROJECT_MARKERS):
                return folder, folder / "src"
        return ()

    def _load(self, stem: Path) -> Module | None:
        for path in (stem / "__init__.py", Path(f"{stem}.py")):
            if path == self._checked.source.path:
                return self._checked
            if self._exists(path):
                module, self.dependencies[str(path)] = self._project.load(path)
                return module
        return None

    def _exists(self, path: Path) -> bool:
        found = self._project.exists(path)
        self.dependencies.setdefault(str(path), "" if found else None)
        return found
