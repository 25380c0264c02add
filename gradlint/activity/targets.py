"""Works out which function, class, object or module a term stands for."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gradlint.activity.files import File, Files, Ref
from gradlint.frameworks import contracts, find_row
from gradlint.outline.mentions import STAR_IMPORT, as_base
from gradlint.outline.paths import inside, module_name, stem_of
from gradlint.summary.terms import ANY_NAME, Form

UNKNOWN = "?"
_LARGEST_FAMILY = 24
"""Past this many files of subclasses, a method of `self` counts as unknown as well."""
_COPIES = (Form.VARIABLE, Form.EITHER, Form.PACK, Form.ITEM, Form.RETURN, Form.STORE)


class Instance(NamedTuple):
    of: Ref
    is_exact: bool = True
    """False if it may be of a subclass, as `self` may."""
    is_super: bool = False


class Package(NamedTuple):
    stem: str
    name: str


Target = Ref | Instance | Package | str
"""A `Ref` is a function or a class. A text is a dotted path outside the project, in which `()`
stands for a call: `torch.nn.Linear()` is such a layer."""


class Targets:
    """A container stands for its elements, so `models[name]` is any of the models."""

    def __init__(self, files: Files, aliases: Mapping[str, str]) -> None:
        self.files = files
        self._aliases = aliases
        self._known: dict[Ref, Sequence[Target]] = {}
        self._lineages: dict[Ref, list[Ref | str]] = {}
        self._subclasses: dict[Ref, list[Ref] | None] = {}

    def of(self, ref: Ref) -> Sequence[Target]:
        if ref not in self._known:
            self._known[ref] = ()  # so that a name defined by itself ends the search
            origins, seen = [ref], {ref}
            for each in origins:
                form = each.term.form
                earlier = (
                    each.inputs[: 1 if form is Form.STORE else None] if form in _COPIES else ()
                )
                origins += [it for it in earlier if it not in seen and not seen.add(it)]  # type: ignore[func-returns-value]
            found = self._own(ref) if origins == [ref] else self._all(origins[1:], _COPIES)
            self._known[ref] = [*dict.fromkeys(found)]
        return self._known[ref]

    def _all(self, refs: Sequence[Ref], skipped: Sequence[Form] = ()) -> Iterator[Target]:
        return (it for each in refs if each.term.form not in skipped for it in self.of(each))

    def _own(self, ref: Ref) -> Iterator[Target]:
        form, inputs = ref.term.form, ref.inputs
        if form is Form.FUNCTION or form is Form.CLASS:
            yield ref
        elif form is Form.MODULE:
            yield self._module(ref.file, str(ref.term.label))
        elif form is Form.SUPER:
            yield from (Instance(it, is_super=True) for it in self.classes(inputs[0]))
        elif form is Form.PARAMETER and (class_ := class_of_receiver(ref)):
            is_class = ref.scope.function.is_decorated("classmethod")
            yield class_ if is_class else Instance(class_, is_exact=False)
        elif form is Form.PARAMETER or form is Form.FIELD:
            stated = self.classes(inputs[-1]) if inputs else ()
            yield from (Instance(it, is_exact=False) for it in stated) if stated else [UNKNOWN]
        elif form is Form.ATTRIBUTE or form is Form.METHOD:
            for member in self.members(ref):
                for each in self.of(member) if isinstance(member, Ref) else [member]:
                    yield from self._results(each) if is_property(each) else [each]
        elif form is Form.CALL:
            yield from self._made_by(ref)
        elif form is not Form.LITERAL:
            yield UNKNOWN

    def classes(self, ref: Ref) -> list[Ref]:
        return [it for it in self.of(ref) if isinstance(it, Ref) and it.term.form is Form.CLASS]

    def _results(self, function: Target) -> list[Target]:
        assert isinstance(function, Ref)
        return [*self._all([function.beside(it) for it in function.function.results])] or [UNKNOWN]

    def _made_by(self, call: Ref) -> Iterator[Target]:
        callee, *arguments = call.inputs
        for target in self.of(callee) or [UNKNOWN]:
            if isinstance(target, Ref):
                is_class = target.term.form is Form.CLASS
                yield from [Instance(target)] if is_class else self._results(target)
            elif not isinstance(target, str):
                yield UNKNOWN
            elif hands_back(call, 0, target):
                yield from self.of(callee.inputs[0])
            elif arguments and hands_back(call, 1, target):
                yield from (
                    self._all(arguments) if target.startswith("builtins") else self.of(arguments[0])
                )
            else:
                yield UNKNOWN if target == UNKNOWN else f"{target}()"

    def members(self, load: Ref) -> Iterator[Target]:
        """Yield what `owner.name` reads: variables and stores of the project, or else a target."""
        name = str(load.term.label)
        for owner in self.of(load.inputs[0]) or [UNKNOWN]:
            if isinstance(owner, str):
                yield UNKNOWN if owner == UNKNOWN or len(owner) > 200 else f"{owner}.{name}"
            elif name == ANY_NAME:
                yield UNKNOWN
            elif isinstance(owner, Package):
                yield self._in_package(owner, name, set()) or UNKNOWN
            else:
                yield from self.in_class(owner, name) or [UNKNOWN]

    def in_class(self, owner: Ref | Instance, name: str) -> list[Target]:
        class_, is_exact, is_super = owner if isinstance(owner, Instance) else Instance(owner)
        found: list[Target] = []
        for each in self.lineage(class_)[is_super:]:
            stores = self._stores(each, name)
            found += stores
            if any(it.inputs[0].term.form is Form.FUNCTION for it in stores):
                break
        subclasses = [] if is_exact else self.subclasses(class_)
        found += [UNKNOWN] if subclasses is None else []
        return found + [it for each in subclasses or () for it in self._stores(each, name)]

    def functions(self, owner: Ref | Instance, *names: str) -> list[Ref]:
        """Return the methods that have the first of some names that there is one for."""
        for name in names:
            values = (it.inputs[0] for it in self.in_class(owner, name) if isinstance(it, Ref))
            if found := [each for each in values if each.term.form is Form.FUNCTION]:
                return found
        return []

    def _stores(self, class_: Ref, name: str) -> list[Ref]:
        return [it for it in class_.file.named(name, Form.STORE) if holder_of(it) == class_]

    def _family(self, class_: Ref) -> list[Ref | str]:
        if class_ not in self._lineages:
            found = self._lineages[class_] = [class_]
            for base in self._all(class_.inputs):
                is_own = isinstance(base, Ref) and base.term.form is Form.CLASS
                above = self._family(base) if isinstance(base, Ref) and is_own else [str(base)]
                found += [each for each in above if each not in found]
        return self._lineages[class_]

    def lineage(self, class_: Ref) -> list[Ref]:
        """Return a class and its bases in the project, nearest first."""
        return [each for each in self._family(class_) if isinstance(each, Ref)]

    def family_names(self, class_: Ref) -> list[str]:
        return [it if isinstance(it, str) else str(it.term.label) for it in self._family(class_)]

    def foreign_bases(self, class_: Ref) -> list[str]:
        return [each for each in self._family(class_) if isinstance(each, str)]

    def subclasses(self, class_: Ref) -> list[Ref] | None:
        """Return all of them, or None if they are too many to look at."""
        if class_ not in self._subclasses:
            self._subclasses[class_] = []
            found, paths = [class_], set[str]()
            for base in found:
                word = as_base(str(base.term.label))
                paths.update(new := self.files.paths_with(word))
                if len(paths) > _LARGEST_FAMILY:
                    break
                for file in self.files.nearest_first(new, base.file):
                    heirs = (Ref(file, each) for each in file.summary.classes)
                    found += [it for it in heirs if it not in found and base in self.lineage(it)]
            self._subclasses[class_] = None if len(paths) > _LARGEST_FAMILY else found[1:]
        return self._subclasses[class_]

    def _module(self, file: File, path: str) -> Target:
        if not path:
            return Package(stem_of(file.path), "")
        path = self._aliased(path) or path
        folder = file.path.rpartition(os.sep)[0]
        found = folder and self.files.importer.locate(folder, path)
        return Package(*found) if found else path

    def _aliased(self, path: str) -> str | None:
        shims = (it for it in self._aliases if path == it or path.startswith(f"{it}."))
        return next((self._aliases[shim] + path[len(shim) :] for shim in shims), None)

    def file_of(self, package: Package) -> File | None:
        if package.stem == stem_of(self.files.checked.path):
            return self.files.checked
        path = self.files.importer.path_of(package.stem)
        return self.files.at(path) if path else None

    def _in_package(self, package: Package, name: str, seen: set[Package]) -> Target | None:
        path = f"{package.name}.{name}"
        if find_row(path) or self._aliased(path):  # the project is that framework, or wraps it
            return self._aliased(path) or path
        seen.add(package)
        file, stem = self.file_of(package), inside(package.stem, name)
        if package.name and self.files.importer.exists(stem) and not _defines(file, name):
            return Package(stem, path)
        if file and (variables := file.named(name, Form.VARIABLE)):
            return variables[0]
        if not package.name and hasattr(builtins, name):
            return f"builtins.{name}"
        for origin in self._all(self._stars_for(name, file) if file else ()):
            if isinstance(origin, str) and find_row(f"{origin}.{name}"):
                return f"{origin}.{name}"
            if (
                isinstance(origin, Package)
                and origin not in seen
                and (it := self._in_package(origin, name, seen))
            ):
                return it
        return None

    def _stars_for(self, name: str, file: File) -> list[Ref]:
        """Return the star imports that may bring a name, last first. There can be hundreds."""
        stars = file.summary.stars_by_module
        paths = (it for word in (name, STAR_IMPORT) for it in self.files.paths_with(word))
        modules = {"", *map(module_name, paths)} if stars else ()
        return [
            Ref(file, at)
            for at in sorted((at for it in modules for at in stars.get(it, ())), reverse=True)
        ]


def _defines(file: File | None, name: str) -> bool:
    """Tell `from .loss import loss` in a package's `__init__.py` from `from . import loss`."""
    variables = file.named(name, Form.VARIABLE) if file else []
    values = (value for each in variables for value in each.inputs)
    return any(
        it.term.form is not Form.ATTRIBUTE or it.inputs[0].term.label == f".{name}" for it in values
    )


def class_of_receiver(parameter: Ref) -> Ref | None:
    """Return the class, if a parameter is the `self` of one of its methods."""
    function = parameter.scope.function
    is_first = function.parameters[0] == parameter.at and function.positional
    is_method = function.owner and not function.is_decorated("staticmethod")
    return parameter.beside(function.owner) if is_first and is_method else None


def holder_of(store: Ref) -> Ref | None:
    """Return the class whose member, or whose `self`'s attribute, a store sets."""
    owner = store.inputs[1]
    if owner.term.form is Form.VARIABLE:  # `self`, as a nested function sees it
        owner = owner.inputs[0]
    if owner.term.form is Form.PARAMETER:
        return class_of_receiver(owner)
    return owner if owner.term.form is Form.CLASS else None


def is_property(target: Target) -> bool:
    is_function = isinstance(target, Ref) and target.term.form is Form.FUNCTION
    return (
        isinstance(target, Ref)
        and is_function
        and target.function.is_decorated(*contracts.PROPERTIES)
    )


def hands_back(call: Ref, position: int, path: str) -> bool:
    """Whether a foreign call gives back an input as it is, as `model.to(gpu)` and `jit(f)` do."""
    callee = call.inputs[0].term
    if not position:
        return callee.form is Form.METHOD and callee.label in contracts.RETURN_SELF
    return _is_wrapper(path if path != UNKNOWN else str(callee.label))


@cache
def _is_wrapper(path: str) -> bool:
    row = find_row(path)
    is_listed = path.rpartition(".")[2] in contracts.WRAPPERS
    return is_listed or (row is not None and row.formula.removeprefix("mapped(").startswith("fun"))
