"""Parses the two halves of a row: its signature and its formula."""

import ast
from dataclasses import dataclass
from functools import cache


@dataclass(slots=True)
class Signature:
    positional: tuple[str, ...]
    rest: str | None
    keywords: dict[str, str]
    """Each name that a caller may use, and the one that the formula uses."""
    defaults: dict[str, ast.expr]


@cache
def parse_formula(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


@cache
def parse_signature(text: str) -> Signature:
    positional: list[str] = []
    rest = None
    keywords: dict[str, str] = {}
    defaults: dict[str, ast.expr] = {}
    for parameter in filter(None, text.split(", ")):
        if parameter.startswith("*"):
            rest = parameter[1:]
            continue
        spellings, _, default = parameter.partition("=")
        name = spellings.partition("|")[0]
        keywords.update(dict.fromkeys(spellings.split("|"), name))
        if rest is None:
            positional.append(name)
        if default:
            defaults[name] = parse_formula(default)
    return Signature(tuple(positional), rest, keywords, defaults)
