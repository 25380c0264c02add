"""What the text of a whole file shows, for a fix that cannot see its function's callers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gradlint.frameworks.needs import HANDLES_COMPLEX, READS_NAN
from gradlint.outline.module import Module
from gradlint.outline.syntax import last_name

Word = tuple[ast.AST | None, str]
"""A variable with its function, or with None a function, class, attribute or global."""

_IMAGINARY = re.compile(r"[\d.][jJ]\b")
_SELF_COMPARISON = re.compile(r"(?<![\w.])([\w.]+)\S{0,40} *(?:[!=]=|,|\.(?:ne|eq)\() *\1\b")
_EQUALITIES = ("ne", "eq", "equal", "not_equal")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Spellings:
    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def has_other_tensors(self) -> bool:
        """Whether a method such as `.pow` may be another library's."""
        has_tables = any(each.startswith("pandas") for each in self._module.imported_paths)
        return has_tables or self._module.uses_foreign_arrays

    @cached_property
    def has_complex(self) -> bool:
        text = self._module.source.text
        is_worth_a_walk = HANDLES_COMPLEX.search(text) or _IMAGINARY.search(text)
        return bool(is_worth_a_walk) and any(map(_is_complex, ast.walk(self._module.tree)))

    def is_tested_for_nan(self, name: str) -> bool:
        """Whether what a function, class or attribute gives may reach a test for NaN."""
        return (None, name) in self._tested

    @cached_property
    def _tested(self) -> set[Word]:
        text = self._module.source.text
        if not (READS_NAN.search(text) or _SELF_COMPARISON.search(text)):
            return set()
        sources: dict[Word | None, set[Word]] = defaultdict(set)
        for target, value, function in self._flows():
            for each in map(_word, ast.walk(value)):
                sources[target] |= {(function, each), (None, each)}
        pending, tested = [*sources[None]], set(sources[None])
        for word in pending:
            pending += sources[word] - tested
            tested |= sources[word]
        return tested

    def _flows(self) -> Iterator[tuple[Word | None, ast.AST, ast.AST | None]]:
        """Yield where each expression goes, with its function. None stands for a test for NaN."""
        pending: list[tuple[ast.AST, ast.FunctionDef | ast.AsyncFunctionDef | None]]
        pending = [(self._module.tree, None)]
        for syntax, function in pending:
            inner = syntax if isinstance(syntax, _FUNCTIONS) else function
            pending += [(each, inner) for each in ast.iter_child_nodes(syntax)]
            if _tests_for_nan(syntax):
                yield None, syntax, function
            elif isinstance(syntax, ast.Return) and function:
                yield (None, function.name), syntax, function
            elif isinstance(syntax, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.NamedExpr):
                targets = syntax.targets if isinstance(syntax, ast.Assign) else [syntax.target]
                for each in (it for target in targets for it in ast.walk(target)):
                    owner = function if isinstance(each, ast.Name) else None
                    if _word(each) not in ("", "self"):
                        yield (owner, _word(each)), syntax.value or syntax, function


def _tests_for_nan(syntax: ast.AST) -> bool:
    if isinstance(syntax, ast.Compare):
        return ast.dump(syntax.left) == ast.dump(syntax.comparators[0])
    if not isinstance(syntax, ast.Call):
        return False
    operands = [getattr(syntax.func, "value", syntax.func), *syntax.args][-2:]
    is_equality = last_name(syntax) in _EQUALITIES and len(operands) == 2
    is_with_itself = is_equality and ast.dump(operands[0]) == ast.dump(operands[1])
    return is_with_itself or READS_NAN.fullmatch(last_name(syntax)) is not None


def _is_complex(syntax: ast.AST) -> bool:
    value = syntax.value if isinstance(syntax, ast.Constant) else _word(syntax)
    return isinstance(value, complex) or HANDLES_COMPLEX.fullmatch(str(value)) is not None


def _word(syntax: ast.AST) -> str:
    return getattr(syntax, "id", None) or getattr(syntax, "attr", "")
