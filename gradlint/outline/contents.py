"""What a piece of code mentions, found in one quick pass over its syntax."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

from gradlint.ops import Op
from gradlint.outline.syntax import FORMATTED_STRINGS

_WITHOUT_CODE = frozenset(
    {"ctx", "op", "ops", "annotation", "returns", "type_comment", "type_params", "names", "name"}
    | {"arg", "is_async", "simple", "level", "module", "kwd_attrs", "rest", "msg", "exc", "cause"}
)
_FUNCTIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda})
_LISTS = (ast.List, ast.ListComp)
_SEQUENCES = (ast.Tuple, ast.List)
_FIELDS: dict[type, tuple[str, ...]] = {
    type(None): (),
    ast.Constant: (),
    **dict.fromkeys(FORMATTED_STRINGS, ()),
    ast.MatchSingleton: (),
}


@dataclass(slots=True)
class Contents:
    references: Set[str]
    """Names and dotted names, such as `self.loss` or `util.distance`."""
    attributes: Set[str]
    methods: Set[str]
    """The attributes of anything but a plain name."""
    operators: Set[Op]
    """Products, and those divisions and powers whose literals do not make them harmless."""
    imports: Sequence[ast.Import | ast.ImportFrom]
    definitions: Sequence[str]
    """The names of the functions and lambdas."""
    passes_arguments: bool
    """Whether it calls anything with an argument."""
    size: int
    """The number of nodes."""

    def uses(self, names: Set[str]) -> bool:
        """Whether it reads one of some variables, or an attribute of one."""
        return any(each.partition(".")[0] in names for each in self.references)

    def mentioned(self, names: Set[str]) -> Set[str]:
        """Return those of some names that it uses, plainly or as attributes."""
        return names & self.references | names & self.attributes


def contents_of(roots: Iterable[ast.AST]) -> Contents:
    references: set[str] = set()
    attributes: set[str] = set()
    methods: set[str] = set()
    operators: set[Op] = set()
    imports = []
    definitions = []
    pending: list[Any] = list(roots)
    passes_arguments = False
    size = 0
    # This runs over every function of every file, so it avoids `ast.walk` and `isinstance`.
    while pending:
        syntax = pending.pop()
        kind = type(syntax)
        size += 1
        if kind is ast.Name:
            references.add(syntax.id)
        elif kind is ast.Attribute:
            path = ""
            while type(syntax) is ast.Attribute:
                attributes.add(syntax.attr)
                path, syntax = f".{syntax.attr}{path}", syntax.value
            if type(syntax) is ast.Name:
                references.add(syntax.id + path)
            else:
                methods.update(path.split("."))
                pending.append(syntax)
        elif kind is ast.Call:
            pending.append(syntax.func)
            if syntax.args or syntax.keywords:
                passes_arguments = True
                pending += syntax.args
                for keyword in syntax.keywords:
                    pending.append(keyword.value)
        elif kind is not ast.Constant:
            if kind is ast.BinOp or kind is ast.AugAssign:
                operators.update(_operators(syntax))
            elif kind is ast.Assign and type(syntax.value) in _LISTS:
                if type(syntax.targets[0]) is ast.Attribute:  # it may be a list of layers
                    operators.add(Op.PARAMETER)
            elif kind is ast.Import or kind is ast.ImportFrom:
                imports.append(syntax)
            elif kind in _FUNCTIONS:
                definitions.append(getattr(syntax, "name", "<lambda>"))
            if kind not in _FIELDS:
                fields = getattr(kind, "_fields", ())  # a later Python's node may hold plain values
                _FIELDS[kind] = tuple(each for each in fields if each not in _WITHOUT_CODE)
            for field in _FIELDS[kind]:
                child = getattr(syntax, field)
                if type(child) is list:
                    pending += child
                elif child is not None:
                    pending.append(child)
    return Contents(
        references, attributes, methods, operators, imports, definitions, passes_arguments, size
    )


def _operators(syntax: ast.BinOp | ast.AugAssign) -> tuple[Op, ...]:
    right = syntax.right if isinstance(syntax, ast.BinOp) else syntax.value
    literal = right.value if isinstance(right, ast.Constant) else None
    if isinstance(syntax.op, ast.Div):
        return () if literal else (Op.DIV,)
    if isinstance(syntax.op, ast.Pow):
        whole = isinstance(literal, (int, float)) and literal % 1 == 0
        return (Op.MUL,) if whole else (Op.POW,)
    if not isinstance(syntax.op, (ast.Mult, ast.MatMult)):
        return ()
    left = syntax.left if isinstance(syntax, ast.BinOp) else syntax.target
    repeats = isinstance(left, _SEQUENCES) or isinstance(right, _SEQUENCES)  # `(1,) * rank`
    return () if repeats else (Op.MUL,)
