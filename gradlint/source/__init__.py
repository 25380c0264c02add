"""Bytes become text and a syntax tree, and text goes back to disk."""

import ast
import tokenize
from pathlib import Path

from gradlint.source.text import Source, UnreadableSource


def read_source(path: Path) -> Source:
    try:
        with tokenize.open(path) as file:
            return Source(file.read(), str(path), path)
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UnreadableSource(str(error)) from error


def parse(source: Source) -> ast.Module:
    try:
        return ast.parse(source.text)
    except (SyntaxError, ValueError) as error:
        raise UnreadableSource(str(error)) from error


__all__ = ["Source", "UnreadableSource", "parse", "read_source"]
