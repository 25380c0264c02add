"""Finds the code that may call a function, by the names that it mentions."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gradlint.frameworks.contracts import CONSTRUCTORS, FORWARD_METHODS
from gradlint.lower.lowering import Lowering
from gradlint.lower.objects.classes import lineage, method
from gradlint.lower.values import Class
from gradlint.outline.contents import Contents
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.paths import module_name, shared_depth
from gradlint.outline.syntax import calls_itself, last_name
from gradlint.policy.context import counts_as_caller, is_registration

_MOST_FILES_READ = 300
_MOST_FILES_PARSED = 24


class Unit(NamedTuple):
    """A function, or with None the top level of a file."""

    module: Module
    function: FunctionOutline | None
    class_: Class | None = None
    """For a method, the class of `self`, which may be a subclass of its own."""


class Unsearchable(Exception):
    """Why not all callers can be found."""


class Lookup:
    def __init__(self, lowering: Lowering) -> None:
        self._importer = lowering.importer
        self._checked = lowering.checked
        self._ctx = lowering.shared.new_graph(lowering.checked)
        self.sought: set[str] = set()
        """The names whose users it has looked for."""

    def class_of(self, module: Module, function: FunctionOutline | None) -> Class | None:
        owner = function and function.parent
        return (
            self._ctx.shared.heap.class_of(module, owner)
            if isinstance(owner, ClassOutline)
            else None
        )

    def callers(self, callee: Unit) -> Iterator[Unit]:
        """Yield each unit that mentions a function, nearest first. It may mean another by that."""
        module, function, class_ = callee
        if function is None:
            return
        outermost = [*function.lineage()][-1]
        if outermost is not function or function.name == "<lambda>":
            is_at_top = outermost.name == "<lambda>"
            yield self._unit(module, None if is_at_top else outermost)
        elif class_ is None:
            yield from self._users(module, function.name)
        elif function.name in FORWARD_METHODS:
            yield from self._layer_users(class_, function, set())
        elif function.name.startswith("__") and function.name.endswith("__"):
            raise Unsearchable(f"the callers of `{function.name}` do not name it")
        else:
            yield from self._method_users(class_, function.name)

    def is_exported(self, callee: Unit) -> bool:
        """Whether outsiders are meant to call it: by `__all__`, an `__init__` or a registry."""
        module, function, class_ = callee
        if function is None or function.is_private:
            return False
        definition = class_.outline.syntax if class_ else function.syntax
        module, name = class_.module if class_ else module, getattr(definition, "name", "")
        if any(map(is_registration, getattr(definition, "decorator_list", ()))):
            return True
        listed = (part for each in module.bindings.get("__all__", ()) for part in ast.walk(each))
        if _is_package(module.path) or any(getattr(each, "value", None) == name for each in listed):
            return True
        around = f"{module.folder}{os.sep}"
        paths = [*(self._importer.mentioning(name) or ()), self._checked.path]
        if any(
            _is_package(it) and around.startswith(it.removesuffix("__init__.py"))
            for it in paths
            if it
        ):
            return True
        package = module.folder and self._importer.load(module.folder)
        stars = package.star_imports if package and "__all__" not in module.bindings else {}
        return module_name(module.path) in stars

    def _unit(self, module: Module, function: FunctionOutline | None) -> Unit:
        return Unit(module, function, self.class_of(module, function))

    def _users(self, home: Module, name: str) -> Iterator[Unit]:
        """Yield the users of a module's own function or class."""
        own = re.compile(rb"^(?:def|class) %s\b" % name.encode(), re.MULTILINE)
        home_name = module_name(home.path).encode()
        stem = re.compile(rb"import [^\n]*\b%s\b|\b%s import" % (home_name, home_name))
        for module in self._modules(
            home, name, lambda text: stem.search(text) or not own.search(text)
        ):
            aliases = {it for it, path in module.origins.items() if path.endswith(f".{name}")}
            yield from self._mentioning(module, {name, *aliases})

    def _method_users(self, class_: Class, name: str) -> Iterator[Unit]:
        family = lineage(self._ctx, class_)
        relatives = b"|".join(each.outline.name.encode() for each in family)
        reaches = re.compile(
            rb"(?<!self)(?<!super\(\))\.%s\b|class [^:]*\b(?:%s)\b" % (name.encode(), relatives)
        )
        for module in self._modules(class_.module, name, reaches.search):
            for unit in self._mentioning(module, {name}, as_attribute=True):
                # A base class calls the override.
                yield unit._replace(class_=class_) if unit.class_ in family else unit

    def _layer_users(
        self, class_: Class, forward: FunctionOutline, seen: set[Class]
    ) -> Iterator[Unit]:
        """Yield those who build a layer or a subclass of it, and those who use what they built."""
        seen.add(class_)
        name = class_.outline.name
        self.sought |= FORWARD_METHODS
        for base in lineage(self._ctx, class_):
            for each in base.module.functions:
                if each.owner is base.outline and calls_itself(base.module.text(each.syntax)):
                    yield Unit(base.module, each, class_)
        for module in dict.fromkeys(
            unit.module for unit in self._users(class_.module, name)
        ) | dict.fromkeys(
            self._modules(
                class_.module, name, re.compile(rb"class [^:]*\b%s\b" % name.encode()).search
            )
        ):
            for outline in module.classes:
                subclass = self._ctx.shared.heap.class_of(module, outline)
                is_named = name in map(last_name, outline.syntax.bases)
                if (
                    is_named
                    and subclass not in seen
                    and class_ in (family := lineage(self._ctx, subclass))
                ):
                    override = method(family, forward.name)
                    if override and override.outline is not forward:
                        yield Unit(override.module, override.outline, subclass)
                    else:
                        yield from self._layer_users(subclass, forward, seen)
        for unit in self._users(class_.module, name):
            stored = _attributes_built(unit, name)
            if not stored:
                yield unit
            for attribute in stored:
                assert unit.class_ is not None
                users = list(self._holders(unit.class_, attribute))
                if not users:
                    raise Unsearchable(f"`{attribute}` is used outside its class, if at all")
                yield from users

    def _holders(self, class_: Class, attribute: str) -> Iterator[Unit]:
        """Yield the methods that read an attribute, in a class, its bases and its subclasses."""
        family = lineage(self._ctx, class_)
        self.sought.add(attribute)
        reads = re.compile(rb"self\.%s\b" % attribute.encode()).search
        modules = [
            *(each.module for each in family),
            *self._modules(class_.module, class_.outline.name, reads),
        ]
        for module in dict.fromkeys(modules):
            for each in module.functions:
                unit = self._unit(module, each)
                if unit.class_ and attribute in each.own_attributes and not _builds(each):
                    if unit.class_ in family:
                        yield unit._replace(class_=class_)
                    elif class_ in lineage(self._ctx, unit.class_):
                        yield unit

    def _modules(
        self, home: Module, name: str, may_use: Callable[[bytes], object]
    ) -> Iterator[Module]:
        yield from dict.fromkeys((home, self._checked))
        paths = self._importer.mentioning(name)
        if paths is None or len(paths) > _MOST_FILES_READ:
            raise Unsearchable(f"too many files mention `{name}`")
        hazardous, parsed = self._checked.path or "", 0
        for path in sorted(paths, key=lambda it: -shared_depth(it, home.path or "")):
            is_caller = path != home.path and counts_as_caller(path, hazardous)
            if is_caller and may_use(self._importer.text(path)):
                if (parsed := parsed + 1) > _MOST_FILES_PARSED:
                    raise Unsearchable(f"too many files mention `{name}`")
                if (module := self._importer.module_at(path)) is None:
                    raise Unsearchable(f"a file that mentions `{name}` cannot be read")
                yield module

    def _mentioning(
        self, module: Module, names: set[str], *, as_attribute: bool = False
    ) -> Iterator[Unit]:
        self.sought |= names

        def uses(contents: Contents) -> bool:
            return bool(names & contents.attributes or (not as_attribute and contents.uses(names)))

        for function in module.functions_that_spell(names):
            if uses(function.contents) and not function.name.startswith("test_"):
                yield self._unit(module, function)
        if uses(module.top_level):
            yield Unit(module, None)
        if uses(module.class_constants):
            raise Unsearchable(f"a class stores `{min(names)}`")


def _attributes_built(unit: Unit, class_name: str) -> list[str]:
    """Return the attributes of `self` that a constructor sets to an object of a class."""
    function = unit.function
    if function is None or function.owner is None or not _builds(function):
        return []
    owner = function.owner
    return [
        name
        for name in owner.assignments
        if owner.contents_assigned_to(name).uses({class_name})
        or class_name in owner.contents_assigned_to(name).attributes
    ]


def _builds(function: FunctionOutline) -> bool:
    return function.name in CONSTRUCTORS


def _is_package(path: str | None) -> bool:
    return path is not None and path.endswith(f"{os.sep}__init__.py")
