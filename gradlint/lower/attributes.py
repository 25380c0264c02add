"""Attributes of modules, classes and instances, whose constructors run on demand."""

from __future__ import annotations

import ast
from abc import ABC
from collections.abc import Sequence

from gradlint.frameworks import conventions
from gradlint.ir.nodes import Syntax
from gradlint.lower.objects import Objects
from gradlint.lower.values import (
    Call,
    Class,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Package,
    Super,
    Value,
)
from gradlint.outline.slices import Slice

_DEEPEST_CONSTRUCTION = 4
_CONSTRUCTORS = frozenset(conventions.CONSTRUCTORS)
_PROPERTIES = frozenset({"property", "cached_property", "lazy_property"})


class Attributes(Objects, ABC):
    def object_attribute(self, owner: Value, name: str, syntax: Syntax) -> Value:
        """Return `owner.name` for anything but a node."""
        found: Value | None = None
        if isinstance(owner, (External, Package)):
            return self.member(owner, name)
        if isinstance(owner, Instance):
            return self._instance_attribute(owner, name, syntax)
        if isinstance(owner, Super):
            lineage = self.lineage(owner.instance.of)
            outlines = [each.outline for each in lineage]
            start = outlines.index(owner.after) + 1 if owner.after in outlines else len(lineage)
            found = self._bound(self.class_member(lineage[start:], name), owner.instance, syntax)
        elif isinstance(owner, Class):
            found = self._bound(self.class_member(self.lineage(owner), name), owner, syntax)
        elif isinstance(owner, Items) and name in owner.names:
            found = owner.values[owner.names.index(name)]
        elif isinstance(owner, Entries):
            found = owner.values.get(name)
        if found is None:
            self.escape(owner, syntax)
        return found or self.unknown(name, syntax)

    def _bound(self, member: Value | None, owner: Class | Instance, syntax: Syntax) -> Value | None:
        if not isinstance(member, Function) or member.receiver is not None:
            return member
        decorators = member.outline.decorator_names
        receiver: Value | None = owner if isinstance(owner, Instance) else None
        if "classmethod" in decorators:
            receiver = owner.of if isinstance(owner, Instance) else owner
        elif "staticmethod" in decorators:
            receiver = None
        method = Function(member.outline, member.module, member.closure, receiver)
        if receiver is not None and not _PROPERTIES.isdisjoint(decorators):
            return self.call(method, Call(syntax))
        return method

    def _instance_attribute(self, instance: Instance, name: str, syntax: Syntax) -> Value:
        attributes = instance.attributes.variables
        if name not in attributes:
            lineage = self.lineage(instance.of)
            member = self.class_member(lineage, name)
            if isinstance(member, Function):
                return self._bound(member, instance, syntax) or member
            setters = _setters(lineage, name)
            # What any other method assigns to may have changed since it was built.
            is_fixed = setters <= _CONSTRUCTORS
            is_set = is_fixed and (setters or member) and name not in instance.wanted
            built = self._constructed(instance, name) if is_set else None
            attributes[name] = built or (member if is_fixed else None) or self.unknown(name, syntax)
        return attributes[name]

    def _constructed(self, instance: Instance, attribute: str) -> Value | None:
        """Run as much of the constructors as it takes to set an attribute."""
        if attribute in instance.built or self.asides > _DEEPEST_CONSTRUCTION:
            return instance.built.get(attribute)
        lineage = self.lineage(instance.of)
        # One run serves all that the current method will ask for.
        function = self.frame.function
        soon = function.own_attributes if function and not instance.wanted else frozenset()
        needed = {attribute: _setters(lineage, attribute)} | {
            name: setters
            for name in (soon - instance.built.keys() if attribute in soon else ())
            if (setters := _setters(lineage, name)) and setters <= _CONSTRUCTORS
        }
        twin = self.new_instance(instance.of, instance.construction, frozenset(needed))
        twin.built = instance.built
        with self.aside(instance.of.module):
            if instance.construction and not self.method(lineage, "__init__"):
                self._set_fields(twin, instance.construction)
            for name in conventions.CONSTRUCTORS:
                is_setter = any(name in setters for setters in needed.values())
                constructor = self.method(lineage, name) if is_setter else None
                if constructor is not None:
                    constructor.receiver = twin
                    if instance.construction and name == "__init__":
                        self.call(constructor, instance.construction)
                    else:
                        self.run_alone(constructor)
        instance.built.update({name: twin.attributes.variables.get(name) for name in needed})
        return instance.built[attribute]

    def slice_of(self, function: Function) -> Slice | None:
        """Return the statements to run, if a constructor is called for some attributes only."""
        instance, outline = function.receiver, function.outline
        if (
            not isinstance(instance, Instance)
            or not instance.wanted
            or outline.name not in conventions.CONSTRUCTORS
        ):
            return None
        bases = (
            each.outline for each in self.lineage(instance.of) if each.outline is not outline.owner
        )
        inherited = any(not instance.wanted.isdisjoint(base.assignments) for base in bases)
        return outline.slicer.statements_for(instance.wanted, inherited=inherited)

    def _set_fields(self, instance: Instance, call: Call) -> None:
        """Do what the generated constructor of a dataclass does."""
        fields = dict.fromkeys(
            name
            for class_ in reversed(self.lineage(instance.of))
            for name, binders in class_.outline.members.items()
            if isinstance(binders[0], ast.AnnAssign)
        )
        passed = {**dict(zip(fields, call.positional, strict=False)), **call.keywords}
        for name, argument in passed.items():
            if name in fields:
                instance.attributes.variables[name] = argument.value


def _setters(lineage: Sequence[Class], attribute: str) -> set[str]:
    """Return the names of the methods that assign to an attribute."""
    return {method for each in lineage for method, _ in each.outline.assignments.get(attribute, ())}
