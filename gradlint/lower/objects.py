"""Classes and their members, and any value seen as a node."""

from __future__ import annotations

import ast
from abc import ABC
from collections.abc import Sequence
from functools import lru_cache

from gradlint.frameworks import conventions, framework_of
from gradlint.frameworks.ops import Op
from gradlint.frameworks.python import CONSTANTS, DTYPES
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.names import Names
from gradlint.lower.values import (
    Call,
    Class,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Partial,
    Value,
    parts_of,
)
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.syntax import dotted_name


def annotated_kind(annotation: ast.expr | None) -> Kind | None:
    """Return the kind that a type annotation states."""
    if annotation is None:
        return None
    if isinstance(annotation, (ast.Name, ast.Attribute)):
        return _kind_named(dotted_name(annotation))
    words = (
        str(part.value) if isinstance(part, ast.Constant) else dotted_name(part)
        for part in ast.walk(annotation)
        if isinstance(part, (ast.Name, ast.Attribute, ast.Constant))
    )
    return _kind_named(" ".join(words))


@lru_cache(maxsize=1024)
def _kind_named(text: str) -> Kind | None:
    if conventions.TENSOR_TYPES.search(text):
        return Kind.TENSOR
    if conventions.ARRAY_TYPES.search(text):
        return Kind.ARRAY
    return Kind.NUMBER if conventions.NUMBER_TYPES.search(text) else None


class Objects(Names, ABC):
    def new_instance(
        self, class_: Class, construction: Call | None = None, wanted: frozenset[str] = frozenset()
    ) -> Instance:
        instance = Instance(class_, self.new_scope(None), construction, wanted)
        self.cyclic.append(instance)
        return instance

    def method_alone(self, class_: Class, outline: FunctionOutline) -> Function:
        """Return a method, bound to an instance that was built with unknown arguments."""
        receiver: Value | None
        if "staticmethod" in outline.decorator_names:
            receiver = None
        elif "classmethod" in outline.decorator_names:
            receiver = class_
        elif outline.name == "__init__":
            receiver = self.new_instance(class_)
        else:
            receiver = class_.any_instance or self.new_instance(class_)
            class_.any_instance = receiver
        return Function(outline, class_.module, class_.closure, receiver)

    def as_node(self, value: Value, syntax: Syntax) -> Node:
        if isinstance(value, Node):
            return value
        if isinstance(value, External):
            return self._external_node(value, syntax)
        if isinstance(value, (Items, Entries)):
            inputs = tuple([self.as_node(part, syntax) for part in parts_of(value)])
            return self.emit(Op.JOIN, inputs, syntax) if inputs else self.unknown(None, syntax)
        if isinstance(value, Function):
            self.leaked.add(value.outline)
        elif isinstance(value, Partial):
            self.as_node(value.callee, syntax)
            for argument in value.call.arguments():
                self.escape(argument.value, syntax)
        return self.unknown(None, syntax)

    def _external_node(self, external: External, syntax: Syntax) -> Node:
        name = external.path.rpartition(".")[2]
        if framework_of(external.path) or external.path.startswith("builtins."):
            if name in CONSTANTS:
                return self.constant(CONSTANTS[name], syntax)
            if name in DTYPES:
                return self.constant(DTYPES[name], syntax)
            followed = self.follow(external)
            if not isinstance(followed, External):
                return self.as_node(followed, syntax)
        return self.unknown(name, syntax, Op.ATTRIBUTE)

    def lineage(self, class_: Class) -> list[Class]:
        """Return a class and its bases in the project, each before its own bases."""
        if class_.lineage is None:
            class_.lineage = [class_]
            inherited: list[Class] = []
            for expression in class_.outline.syntax.bases:
                with self.aside(class_.module, class_.closure):
                    base = self.evaluate(
                        expression.value if isinstance(expression, ast.Subscript) else expression
                    )
                path = base.path if isinstance(base, External) else dotted_name(expression)
                class_.base_names.append(path)
                base = self.follow(base) if isinstance(base, External) else base
                if isinstance(base, Class):
                    above = [each for each in self.lineage(base) if each is not class_]
                    inherited = [each for each in inherited if each not in above] + above
            class_.lineage += inherited
        return class_.lineage

    def base_names(self, class_: Class) -> list[str]:
        """Return the names of all that a class inherits from."""
        return [name for each in self.lineage(class_) for name in each.base_names]

    def method(self, lineage: Sequence[Class], name: str) -> Function | None:
        """Return the member of a class that has a name, if it is a function."""
        for class_ in lineage:
            if binders := class_.outline.members.get(name):
                break
        else:
            return None
        if not isinstance(binders[-1], (ast.FunctionDef, ast.AsyncFunctionDef)):
            return None
        outline = class_.module.function(binders[-1], class_.outline)
        if "setter" in outline.decorator_names and isinstance(binders[0], ast.FunctionDef):
            outline = class_.module.function(binders[0], class_.outline)
        return Function(outline, class_.module, class_.closure)

    def class_member(self, lineage: Sequence[Class], name: str) -> Value | None:
        if method := self.method(lineage, name):
            return method
        for class_ in lineage:
            binders = class_.outline.members.get(name)
            if not binders:
                continue
            binder = binders[-1]
            assert isinstance(binder, ast.stmt)
            with self.aside(class_.module, class_.closure):
                value = self.assigned_value(binder, name)
                if value is not None and not isinstance(value, Node):
                    return value
                # A subclass or a dataclass's caller may give it another value.
                return self.argument(name, getattr(binder, "annotation", None), value, binder)
        return None

    def argument(
        self, name: str, annotation: ast.expr | None, default: Node | None, syntax: Syntax
    ) -> Node:
        """Return a value that the caller chooses."""
        node = self.unknown(name, syntax)
        node.kind = annotated_kind(annotation)
        if isinstance(annotation, ast.Name) and annotation.id == "int":
            node.dtype = "int"
        if default is not None:
            node.inputs = (default,)
        return node
