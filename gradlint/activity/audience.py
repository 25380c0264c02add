"""Whom some code is for: outsiders, who may differentiate it, or only the project's own trainer."""

from __future__ import annotations

import os
import re
from functools import cached_property

from gradlint.activity.calls import callees
from gradlint.activity.files import File, Ref
from gradlint.activity.foreign import behaviour_of
from gradlint.activity.targets import Package, Targets
from gradlint.frameworks import contracts
from gradlint.ops import ROOTS
from gradlint.outline.mentions import as_base
from gradlint.outline.paths import inside, is_aside, is_test, module_name, stem_of, upward
from gradlint.outline.vocabulary import words_for
from gradlint.reasons import Why
from gradlint.summary.terms import Form

_METADATA = ("pyproject.toml", "setup.py", "setup.cfg")
_IS_PACKAGING = re.compile(rb"setup\s*\(|\[project\]|\[tool\.poetry\]|\[metadata\]")
_FINDS_PACKAGES = re.compile(rb"find_(namespace_)?packages|packages\.find|find(_namespace)?:")
_LAYER_BASES = ("Module", "Layer")
_TRAINERS = ("Trainer", "Seq2SeqTrainer", "SFTTrainer")


class Audience:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._files = targets.files
        self._libraries: dict[str | None, bool] = {}

    def is_library(self, file: File) -> bool:
        """Whether a file is in a package, or in a project that trains nothing."""
        top = self._top_package(file.path)
        if top not in self._libraries:
            is_package = top is not None and (self._is_packaged(top) or not self._has_script(top))
            self._libraries[top] = is_package or not self._trains
        return self._libraries[top]

    @cached_property
    def has_layers(self) -> bool:
        """Whether other files of the project define layers, and so show what is trained in it."""
        home = self._files.checked.path
        paths = (it for base in _LAYER_BASES for it in self._files.paths_with(as_base(base))[1:])
        return not all(is_aside(each, home) for each in paths)

    def _top_package(self, path: str) -> str | None:
        importer = self._files.importer
        folders = upward(path.rpartition(os.sep)[0])
        own = (each for each in folders if each.startswith(importer.root + os.sep))
        return [None, *(it for it in own if importer.has(inside(it, "__init__.py")))][-1]

    def _is_packaged(self, folder: str) -> bool:
        importer = self._files.importer
        paths = filter(importer.has, (inside(importer.root, each) for each in _METADATA))
        name = re.compile(
            re.escape(module_name(folder)).replace("_", "[-_]").encode(), re.IGNORECASE
        )
        return any(
            _IS_PACKAGING.search(text) and (name.search(text) or _FINDS_PACKAGES.search(text))
            for text in map(importer.text, paths)
        )

    def _has_script(self, folder: str) -> bool:
        """Whether the project's own code outside a package uses it."""
        return any(
            not each.startswith(folder + os.sep)
            and not is_aside(each, inside(folder, ""))
            and module_name(each) != "setup"
            for each in self._files.paths_with(module_name(folder))
        )

    @cached_property
    def root_files(self) -> list[str]:
        """Those that spell a way to take a gradient."""
        words = (*sorted(words_for(ROOTS)), *contracts.TRAINING_HOOKS, *_TRAINERS)
        return [*dict.fromkeys(path for word in words for path in self._files.paths_with(word))]

    @cached_property
    def _trains(self) -> bool:
        home = self._files.checked
        own = [each for each in self.root_files if not is_aside(each, home.path)]
        return any(map(self._has_root, self._files.nearest_first(own, home)))

    def _has_root(self, file: File) -> bool:
        loads = (Form.METHOD, Form.ATTRIBUTE, Form.VARIABLE)
        words = sorted(words_for(ROOTS).union(_TRAINERS).intersection(file.summary.labelled))
        calls = (it for word in words for each in file.named(word, *loads) for it in each.users)
        return any(self.is_root(Ref(file, each)) for each in file.summary.functions) or any(
            isinstance(path, str) and _is_training(call, path)
            for call in calls
            if call.term.form is Form.CALL
            for path in callees(self._targets, call)
        )

    def is_root(self, function: Ref) -> bool:
        """Whether a decorator, or the trainer that calls it, differentiates a function's result."""
        if function.term.label in contracts.TRAINING_HOOKS and self._bases(function):
            return True
        return function.function.is_decorated(*contracts.DIFFERENTIATING_DECORATORS)

    def for_outsiders(self, function: Ref) -> Why | None:
        """Return why code outside the project may call a function, whoever calls it inside."""
        name, owner = str(function.term.label), function.function.owner
        is_public = not name.startswith("_") or name.endswith("__")
        definition = function.beside(owner) if owner and is_public else function
        if self._is_never_trained(function):
            return None
        if self._is_registered(function) or self._is_registered(definition):
            return Why.REGISTERED
        return Why.OFFERED if self._is_exported(definition) else None

    def without_callers(self, function: Ref) -> Why:
        """Return what follows if the project's own code never calls a function."""
        name, owner = str(function.term.label), function.function.owner
        if self._is_never_trained(function):
            return Why.NOT_FOR_TRAINING
        if is_test(function.file.path):
            return Why.ONLY_IN_TESTS
        if self.is_library(function.file) or not self._files.is_complete:
            return Why.PUBLIC
        is_hook = not all(each.endswith(contracts.PLAIN_BASES) for each in self._bases(function))
        is_implicit = owner and (name in contracts.FORWARD_METHODS or name.endswith("__"))
        return Why.CALLED_UNSEEN if is_hook or is_implicit else Why.UNUSED

    def _bases(self, method: Ref) -> list[str]:
        owner = method.function.owner
        return self._targets.foreign_bases(method.beside(owner)) if owner else []

    def _is_never_trained(self, method: Ref) -> bool:
        name = str(method.term.label)
        ends = contracts.UNTRAINED_HOOKS.get(name)
        is_evaluation = bool(method.function.owner) and name in contracts.EVALUATION_HOOKS
        return is_evaluation or bool(ends and any(it.endswith(ends) for it in self._bases(method)))

    def _is_exported(self, definition: Ref) -> bool:
        """Whether a library lists a function or a class in `__all__` or in an `__init__.py`."""
        file, name = definition.file, str(definition.term.label)
        is_method = definition.term.form is Form.FUNCTION and definition.function.owner
        if definition.term.scope or is_method or name.startswith("_"):
            return False
        packages = [inside(it, "__init__.py") for it in upward(file.path.rpartition(os.sep)[0])]
        is_listed = name in file.summary.exports or file.path in packages
        if not is_listed:
            holders = set(self._files.paths_with(name))
            listing = filter(None, (self._files.at(it) for it in packages if it in holders))
            is_listed = any(name in each.summary.labelled for each in listing)
        may_be_starred = not is_listed and packages and self._files.importer.has(packages[0])
        if may_be_starred and (package := self._files.at(packages[0])):
            stars = package.summary.stars_by_module.get(module_name(file.path), ())
            origins = (it for at in stars for it in self._targets.of(Ref(package, at)))
            is_listed = any(
                isinstance(it, Package) and it.stem == stem_of(file.path) for it in origins
            )
        return is_listed and self.is_library(file)

    def _is_registered(self, definition: Ref) -> bool:
        if definition.term.form is Form.CLASS:
            return f"@{definition.term.label}" in definition.file.summary.exports
        return any(map(contracts.REGISTRIES.search, definition.function.decorators))


def _is_training(call: Ref, path: str) -> bool:
    """A gradient that is only returned, as that of a penalty or a force is, trains nothing."""
    found = behaviour_of(call, path)
    is_returned = call.inputs[0].term.label in contracts.GRADIENT_QUERIES and not found.is_transform
    is_applied = not contracts.UPDATES.isdisjoint(call.file.summary.labelled)
    return path.endswith(_TRAINERS) or (bool(found.roots) and (is_applied or not is_returned))
