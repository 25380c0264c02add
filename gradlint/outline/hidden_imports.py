"""Turns what imports a framework without naming it in an import statement into such statements."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gradlint.outline.syntax import dotted_name

_HINTS = ("import_module", "__import__", "fastai", "fastbook")
_LOADERS = ("importlib.import_module", "import_module", "__import__")
_FASTAI = re.compile(
    r"fastbook|fastai\.(?:\w+\.all|basics|torch_basics|vision|text|tabular|collab)"
)
_EXPORTED_BY_FASTAI = """
import math, torch
import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn, optim
"""


def with_plain_imports(tree: ast.Module, text: str) -> ast.Module:
    """Change a tree in place. Each new statement has the position of the one that it stands for."""
    if any(hint in text for hint in _HINTS):
        for parent in ast.walk(tree):
            for name in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(parent, name, None), list):
                    block[:] = [new for statement in block for new in _plain(statement)]
    return tree


def _plain(statement: ast.stmt) -> Iterator[ast.stmt]:
    match statement:
        case ast.ImportFrom(module=str(module), names=[ast.alias(name="*")], level=0) if (
            _FASTAI.fullmatch(module)
        ):
            yield from (_placed(each, statement) for each in ast.parse(_EXPORTED_BY_FASTAI).body)
            yield statement
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=value)
        ) if module := _loaded_module(value):
            yield _placed(ast.Import([ast.alias(module, name)]), statement)
        case _:
            yield statement


def _loaded_module(value: ast.expr | None) -> str:
    match value:
        case ast.Call(func=loader, args=[ast.Constant(value=str(path))], keywords=[]) if (
            dotted_name(loader) in _LOADERS and all(map(str.isidentifier, path.split(".")))
        ):
            return path.partition(".")[0] if dotted_name(loader) == "__import__" else path
    return ""


def _placed(new: ast.stmt, old: ast.stmt) -> ast.stmt:
    for part in ast.walk(new):
        ast.copy_location(part, old)
    return new
