"""Pieces of the user's code as LibCST nodes. Importing this is slow, so it is done on demand."""

from __future__ import annotations

from functools import lru_cache

import libcst as cst

_EMPTY_MODULE = cst.Module(body=[])


@lru_cache(maxsize=1024)  # the nodes are immutable, and most fixes spell the same few names
def parse_expression(text: str) -> cst.BaseExpression | None:
    """Parse code, which may span lines inside brackets. None if LibCST cannot hold it exactly."""
    try:
        wrapped = cst.parse_expression(f"({text})")
        code = wrapped.with_changes(lpar=wrapped.lpar[1:], rpar=wrapped.rpar[:-1])
        return code if source_of(code) == text else None  # it drops form feeds, for one
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, TypeError):
        return None


def source_of(code: cst.CSTNode) -> str:
    return _EMPTY_MODULE.code_for_node(code)
