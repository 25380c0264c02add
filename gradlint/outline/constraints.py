"""Finds the constraints that code states for its own sake, and reads them as assumptions."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gradlint.frameworks.contracts import BOUNDED_TYPES, CONSTRAINT_WORDS, POSITIVE_CONSTRAINTS
from gradlint.ops.intervals import ANY, POSITIVE, Range
from gradlint.outline.assumptions import Assumption, compared, literal_number
from gradlint.outline.syntax import dotted_name, last_name, statements

Constraint = tuple[range, Assumption]
_Definition = ast.FunctionDef | ast.ClassDef


def constraints_in(text: str, tree: ast.Module) -> Iterator[Constraint]:
    if not any(word in text for word in CONSTRAINT_WORDS):
        return
    for scope in _definitions(tree):
        rows = range(scope.lineno, (scope.end_lineno or scope.lineno) + 1)
        found = _of_class(scope) if isinstance(scope, ast.ClassDef) else _of_parameters(scope)
        for name, syntax in found:
            if (values := _allowed(syntax)) != ANY:
                yield rows, Assumption(name, f"{name}: {ast.unparse(syntax)}", values)


def _definitions(scope: ast.Module | _Definition) -> Iterator[_Definition]:
    for each in statements(scope.body):
        if isinstance(each, _Definition):
            yield each
            yield from _definitions(each)


def _of_parameters(function: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    signature = function.args
    for each in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs):
        if each.annotation:
            yield each.arg, each.annotation


def _of_class(class_: ast.ClassDef) -> Iterator[tuple[str, ast.expr]]:
    for part in (it for scope in (class_, *_definitions(class_)) for it in statements(scope.body)):
        match part:
            case ast.AnnAssign(ast.Name(name), annotation) if part in class_.body:
                yield f"self.{name}", annotation
        match part:
            case ast.Assign([ast.Name("arg_constraints")], ast.Dict(keys, values)) | ast.AnnAssign(
                ast.Name("arg_constraints"), _, ast.Dict(keys, values)
            ):
                pairs = zip(keys, values, strict=True)
                yield from ((str(getattr(key, "value", "")), value) for key, value in pairs)
            case ast.Expr(ast.Call(args=[_, ast.Constant(str(name)), positive]) as call) if (
                last_name(call) == "register_parametrization"
            ):
                yield name, positive
            case ast.Assign([ast.Attribute() as target], ast.Call(args=[_, *others]) as call) if (
                last_name(call) in ("TransformedVariable", "PyroParam")
            ):
                for each in (*others, *(keyword.value for keyword in call.keywords)):
                    yield dotted_name(target), each


def _allowed(syntax: ast.expr) -> Range:
    """Return the values that an annotation, a constraint or a parametrisation allows."""
    name = last_name(syntax)
    match syntax:
        case ast.Subscript(slice=ast.Tuple([_, *notes])) if name == "Annotated":
            values = ANY
            for note in notes:
                values = values.intersect(_allowed(note))
            return values
        case ast.Call(args=[bound]) if name in BOUNDED_TYPES:
            number = literal_number(bound)
            return ANY if number is None else compared(BOUNDED_TYPES[name], number) or ANY
    return POSITIVE if name in POSITIVE_CONSTRAINTS else ANY
