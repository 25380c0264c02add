"""Reads type annotations."""

import ast
from functools import lru_cache

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Kind, Node
from gradlint.outline.syntax import dotted_name, last_name

_MOST_REMEMBERED = 1024


def annotate(node: Node, annotation: ast.expr | None, default: Node | None) -> Node:
    """Give a value that the caller chooses its stated type and its default, and return it."""
    node.kind = annotated_kind(annotation)
    if isinstance(annotation, ast.Name) and annotation.id == "int":
        node.dtype = "int"
    elif node.kind is Kind.TENSOR and annotation and last_name(annotation) in contracts.MASK_TYPES:
        node.dtype = "bool"
    if default is not None:
        node.inputs = (default,)
    return node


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


@lru_cache(maxsize=_MOST_REMEMBERED)
def _kind_named(text: str) -> Kind | None:
    if contracts.TENSOR_TYPES.search(text):
        return Kind.TENSOR
    if contracts.ARRAY_TYPES.search(text):
        return Kind.ARRAY
    return Kind.NUMBER if contracts.NUMBER_TYPES.search(text) else None
