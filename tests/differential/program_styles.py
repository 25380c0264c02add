"""Writes a term as Python, in styles that all compute the same thing."""

from __future__ import annotations

import ast
import re
from collections import Counter
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from program_terms import INPUTS, Sort, Term

LAYOUTS = ("statements", "nested", "reassigned", "aliased")
IMPORTS = ("customary", "full", "members", "renamed", "assigned")
HELPERS = ("none", "function", "closure")
# Names such as eps, mask or scale tell the analyser something, so none is used.
NAMES = ("a b c v", "first second third item", "left right extra w")

ENTRY = "compute"
_PATH = re.compile(r"\b(?:torch|jax|tensorflow)(?:\.\w+)+")
_CUSTOMARY = {"torch.nn.functional": "F", "jax.numpy": "jnp", "jax.lax": "lax", "tensorflow": "tf"}
_UPDATES = ("_0 + _1", "_0 - _1", "_0 * _1")


class Style(NamedTuple):
    layout: str = LAYOUTS[0]
    names: str = NAMES[0]
    imports: str = IMPORTS[0]
    helper: str = HELPERS[0]
    extracted: int = 0
    """Which operation, counted from the last, moves into the helper."""


PLAIN = Style()
"""One operation a statement, each under a name of its own."""


def write(term: Term, framework: str, style: Style = PLAIN) -> str:
    """Return a module whose function `ENTRY` computes the term from the three inputs."""
    *parameters, stem = style.names.split()
    top: list[str] = []
    inner: list[str] = []
    operations = [each for each in dict.fromkeys(term.walk()) if each.operands]
    if style.helper != "none":
        part = operations[-1 - style.extracted % len(operations)]
        call, definition = _extract(part, term, style)
        term = term.replacing(part, call)
        (top if style.helper == "function" else inner).extend(definition)
    body = _Body(term, dict(zip(INPUTS, parameters, strict=True)), stem, style.layout).lines()
    lines = [*top, *_function(ENTRY, parameters, [*inner, *body])]
    return _with_imports("\n".join(lines) + "\n", framework, style.imports)


def _function(name: str, parameters: list[str], body: list[str]) -> list[str]:
    return [f"def {name}({', '.join(parameters)}):", *(f"    {line}" for line in body)]


def _extract(part: Term, whole: Term, style: Style) -> tuple[Term, list[str]]:
    """Move an operation into a helper, with the operands that nothing else uses."""
    uses = Counter(whole.walk())
    arguments: dict[Term, str] = {}
    for operand in part.operands:
        for each in operand.operands if operand.operands and uses[operand] == 1 else (operand,):
            if each.sort is not Sort.NUMBER or style.extracted % 2:
                arguments.setdefault(each, f"arg{len(arguments)}")
    holes = ", ".join(f"_{index}" for index in range(len(arguments)))
    body = _Body(part, arguments, "local", style.layout).lines()
    call = Term(f"_part({holes})", part.sort, tuple(arguments))
    return call, _function("_part", list(arguments.values()), body)


@lru_cache(maxsize=4096)
def _filled(spelling: str, *operands: str) -> str:
    text = re.sub(r"\b_(\d)\b", lambda hole: f"({operands[int(hole[1])]})", spelling)
    return ast.unparse(ast.parse(text))  # without the parentheses that are not needed


class _Body:
    def __init__(self, result: Term, parameters: dict[Term, str], stem: str, layout: str) -> None:
        self._result, self._layout = result, layout
        self._names = dict(parameters)
        self._fresh = (f"{stem}{index}" for index in count(1))
        self._lines: list[str] = []
        self._uses: Counter[Term] = Counter()
        self._count_uses(result)
        self._pending = self._uses.copy()

    def _count_uses(self, term: Term) -> None:
        self._uses[term] += 1
        if self._uses[term] == 1 and term not in self._names:
            for operand in term.operands:
                self._count_uses(operand)

    def lines(self) -> list[str]:
        result = self._expression(self._result)
        return [*self._lines, f"return {result}"]

    def _expression(self, term: Term) -> str:
        if term in self._names or not term.operands:
            return self._names.get(term, term.spelling)
        operands = [self._expression(each) for each in term.operands]
        text = _filled(term.spelling, *operands)
        # People write a short test out twice, where they would name anything longer.
        repeats = term.sort.is_mask and all(each.isidentifier() for each in operands[:1])
        repeats = repeats and all(not each.operands for each in term.operands[1:])
        if self._layout == "nested" and (self._uses[term] == 1 or repeats):
            return text
        self._names[term] = self._bind(term, text, operands)
        return self._names[term]

    def _bind(self, term: Term, text: str, operands: list[str]) -> str:
        self._pending.subtract(term.operands)
        first = term.operands[0]
        if self._layout == "reassigned" and first in self._names and not self._pending[first]:
            # PyTorch keeps no result of a sum for the backward pass, so that may be overwritten.
            in_place = first.spelling in _UPDATES[:2] and self._uses[first] == 1
            in_place = in_place and not operands[0].startswith("arg")
            if in_place and term.spelling in _UPDATES and term.operands[1].sort is Sort.NUMBER:
                self._lines.append(f"{operands[0]} {term.spelling[3]}= {operands[1]}")
            else:
                self._lines.append(f"{operands[0]} = {text}")
            return operands[0]
        name = next(self._fresh)
        self._lines.append(f"{name} = {text}")
        if self._layout == "aliased":
            original, name = name, next(self._fresh)
            self._lines.append(f"{name} = {original}")
        return name


def _with_imports(text: str, framework: str, style: str) -> str:
    header = {f"import {framework}" + " as tf" * (framework == "tensorflow" and style != "full"): 0}
    aliases: dict[str, str] = {}

    def customary(path: str) -> str:
        for module, alias in _CUSTOMARY.items():
            if path.startswith(f"{module}."):
                header[f"import {module} as {alias}"] = 0
                return alias + path.removeprefix(module)
        return path

    def spell(match: re.Match[str]) -> str:
        path = match[0]
        module, _, member = path.rpartition(".")
        if style == "full":
            header[f"import {framework if framework == 'tensorflow' else module}"] = 0
            return path
        if style == "assigned":
            alias = aliases.setdefault(path, f"op{len(aliases)}")
            header[f"{alias} = {customary(path)}"] = 1
            return alias
        if style == "renamed":
            alias = aliases.setdefault(module, f"lib{len(aliases)}")
            header[f"import {module} as {alias}"] = 0
            return f"{alias}.{member}"
        if style == "members" and member != "abs" and aliases.setdefault(member, path) == path:
            header[f"from {module} import {member}"] = 0
            return member
        return customary(path)

    if "jax.scipy." in text:
        header["import jax.scipy.special"] = 0
    body = _PATH.sub(spell, text)
    return "\n".join(sorted(header, key=header.__getitem__)) + "\n\n\n" + body
