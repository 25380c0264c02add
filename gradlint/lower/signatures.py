"""Matches the arguments of a call to the signature of a table row."""

import ast
from dataclasses import dataclass
from functools import cache

from gradlint.lower.values import Argument, Call, Items

# These change neither the values nor their gradient.
_HARMLESS_KEYWORDS = frozenset({"name", "device"})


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


def match(signature: Signature, call: Call) -> tuple[dict[str, Argument], list[Argument]]:
    """Return the arguments by name, and those that the signature does not have."""
    arguments = dict(zip(signature.positional, call.positional, strict=False))
    surplus = list(call.positional[len(signature.positional) :])
    if signature.rest:
        arguments[signature.rest] = Argument(Items(tuple(each.value for each in surplus)))
        surplus = []
    for keyword, argument in call.keywords.items():
        if keyword in signature.keywords:
            arguments[signature.keywords[keyword]] = argument
        elif keyword not in _HARMLESS_KEYWORDS:
            surplus.append(argument)
    return arguments, surplus
