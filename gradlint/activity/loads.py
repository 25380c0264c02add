"""Finds what reads a variable of a module, a member of a class or an attribute, in any file."""

from __future__ import annotations

from gradlint.activity.files import Ref
from gradlint.activity.search import Effort
from gradlint.activity.targets import UNKNOWN, Instance, Package, Target, Targets, holder_of
from gradlint.outline.paths import module_name, stem_of
from gradlint.summary.terms import ANY_NAME, Form

_LOADS = (Form.ATTRIBUTE, Form.METHOD)
_DEFINITIONS = (Form.FUNCTION, Form.CLASS, Form.ATTRIBUTE, Form.CALL)
_PICKERS = ("getattr", "__dict__", "vars")
MOST_FILES = 40
"""A name that more files spell is not searched for, which leaves the answer open."""


class Loads:
    """If `is_sure`, it leaves out each read that only a name speaks for, as in `anything.loss`."""

    def __init__(self, targets: Targets, *, is_sure: bool) -> None:
        self.targets = targets
        self.is_sure = is_sure
        self.effort = Effort()
        self._found: dict[Ref, tuple[list[Ref], bool]] = {}

    def of(self, definition: Ref) -> tuple[list[Ref], bool]:
        """Return the reads, and whether those are all."""
        if definition not in self._found:
            files, name = self.targets.files, str(definition.term.label)
            is_member = definition.term.form is Form.STORE
            class_ = holder_of(definition) if is_member else None
            family = self.targets.lineage(class_) if class_ else []
            homes = {definition.file.path, *(each.file.path for each in family)}
            owner = str(class_.term.label) if class_ else module_name(definition.file.path)
            near, paths = set(files.paths_with(owner)), set(files.paths_with(name))
            is_value = not is_member and all(
                it.term.form not in _DEFINITIONS for it in definition.inputs
            )
            if (self.is_sure and is_member) or is_value:
                paths &= near
            elif not self.is_sure:
                paths |= near & {it for word in _PICKERS for it in files.paths_with(word)}
            are_all = len(paths) <= MOST_FILES and self.effort.affords(paths)
            loads = [
                load
                for file in files.nearest_first(
                    [*homes | paths] if are_all else [*homes], definition.file
                )
                for word in ((name,) if self.is_sure else (name, ANY_NAME))
                for load in file.named(word, *_LOADS)
                if any(
                    self._may_be_member(load, each, class_)
                    if is_member
                    else self._may_be_variable(load, each, definition)
                    for each in self.targets.of(load.inputs[0]) or [UNKNOWN]
                )
            ]
            self._found[definition] = loads, are_all
        return self._found[definition]

    def _may_be_variable(self, load: Ref, owner: Target, variable: Ref) -> bool:
        home, is_named = variable.file.path, load.term.label != ANY_NAME
        if isinstance(owner, Package):
            is_passed_on = is_named and variable in self.targets.members(load)  # by `import *`
            return owner.stem == stem_of(home) or is_passed_on
        # An import that is not found may be from a folder that the script adds to `sys.path`.
        is_namesake = isinstance(owner, str) and owner.rpartition(".")[2] == module_name(home)
        is_picked = owner == UNKNOWN or (isinstance(owner, str) and "import_module" in owner)
        return is_namesake or (is_picked and is_named and not self.is_sure)

    def _may_be_member(self, load: Ref, owner: Target, class_: Ref | None) -> bool:
        is_guess = load.term.label != ANY_NAME and not self.is_sure
        if isinstance(owner, str | Package):
            return is_guess and isinstance(owner, str) and (owner == UNKNOWN or "()" in owner)
        other, is_exact, is_super = owner if isinstance(owner, Instance) else Instance(owner)
        if class_ is None or other.term.form is not Form.CLASS:
            return is_guess
        if class_ in self.targets.lineage(other)[is_super:]:
            return True
        is_mixin = is_guess and not self.targets.in_class(other, str(load.term.label))
        return not is_exact and (other in self.targets.lineage(class_) or is_mixin)
