"""One fix while it is being written: its edits, and the checks that keep them harmless."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from itertools import count, pairwise

from gradlint.analysis import Analysis
from gradlint.codemods import code
from gradlint.codemods.code import Code, Unwritable
from gradlint.codemods.scope import ScopeIndex, end_of, start_of
from gradlint.codemods.spelling import Spelling
from gradlint.finding import Edit
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.outline.syntax import imported_name, imported_path
from gradlint.source.concrete import source_of

_LONGEST_REPEAT = 32
_SIMPLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Expr)
_TAKES_ANY_EXPRESSION = (ast.stmt, ast.keyword, ast.Tuple, ast.List, ast.Lambda, ast.Dict)
_LINE_END = re.compile(r"[ \t]*(#[^\r\n]*)?(?=[\r\n]|\Z)")


class Draft:
    def __init__(
        self,
        frame: Frame,
        scope: ScopeIndex,
        facts: Analysis,
        framework: Framework,
        spelling: Spelling,
    ) -> None:
        self.frame = frame
        self.module = frame.module
        self.scope = scope
        self.facts = facts
        self.framework = framework
        self._spelling = spelling
        self._replacements: list[tuple[int, int, str]] = []
        self._bound: dict[ast.expr, Code] = {}
        self._imports: list[str] = []
        self.has_overlaps = False

    def write(self, template: str, **values: Code | None) -> Code:
        """Return the code for one of the framework's templates."""
        if template not in self.framework.templates:
            raise Unwritable
        return code.fill(
            self.framework.templates[template],
            values,
            lambda path: code.parse(self._spelling.of(path, self.framework)),
        )

    def require(self, line: str) -> None:
        """Add an import statement, unless the file has it and nothing else takes its names."""
        (statement,) = ast.parse(line).body
        assert isinstance(statement, ast.Import | ast.ImportFrom), f"not an import: {line}"
        for alias in statement.names:
            name = imported_name(alias)
            is_same = self.module.origins.get(name) == imported_path(statement, alias)
            if name in self.scope.bound or (name in self.module.bindings and not is_same):
                raise Unwritable
            # `import a.b` binds only `a`, which does not show that `a.b` is loaded.
            is_submodule = (
                isinstance(statement, ast.Import) and not alias.asname and name != alias.name
            )
            if not is_same or (is_submodule and alias.name not in self.module.imported_paths):
                self._imports.append(line)

    def read(self, syntax: Syntax) -> Code:
        return code.parse(self.module.text(syntax))

    def whole(self, node: Node) -> ast.expr:
        """Return the expression that computes a node, if a fix may replace it."""
        is_own = node.frame is self.frame and not node.is_part and not node.in_place
        if not is_own or node.has_other_arguments or not isinstance(node.syntax, ast.expr):
            raise Unwritable
        return node.syntax

    def operand(self, node: Node, index: int) -> ast.expr:
        """Return where an operand is written: at the operation, or as a helper's argument."""
        syntax, frame = node.operand_syntax(index), node.frame
        if node.is_part and node.operands.count(syntax) > 1:
            raise Unwritable
        if node.in_place and index == 0 and not _is_temporary(syntax):
            raise Unwritable  # a wrapper would take the change in place of the variable
        value = node.inputs[index]
        while frame is not self.frame:
            # A helper's argument can stand for its operand only if the helper does no more with it.
            users = {each for each in self.facts.users(value) if frame in each.frame.stack()}
            is_own = (
                value.frame in (frame, node.frame) or self.facts.graph.returned.get(value) is frame
            )
            if (
                not isinstance(syntax, ast.Name)
                or frame.caller is None
                or users != {node}
                or is_own
            ):
                raise Unwritable
            syntax, frame = frame.arguments.get(syntax.id), frame.caller
        if not isinstance(syntax, ast.expr) or syntax not in self.scope.parents:
            raise Unwritable
        return syntax

    def is_pure(self, syntax: ast.AST) -> bool:
        return not any(
            isinstance(part, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom))
            or (isinstance(part, ast.Call) and part not in self.facts.graph.pure_calls)
            for part in ast.walk(syntax)
        )

    def repeatable(self, syntax: ast.expr, name: str, *, replace: bool = False) -> Code:
        """Return code that may be written twice for an expression, binding a local if need be."""
        if syntax in self._bound:
            return self._bound[syntax]
        text = self.module.text(syntax)
        pure = self.is_pure(syntax) and "#" not in text
        reduces = not self.facts.graph.reducing_calls.isdisjoint(ast.walk(syntax))
        if pure and (
            (len(text) <= _LONGEST_REPEAT and not reduces) or not self.can_bind_before(syntax)
        ):
            return self.read(syntax)
        self._bound[syntax] = self.bind(self.read(syntax), name, syntax)
        if replace:
            self.replace(syntax, self._bound[syntax])
        return self._bound[syntax]

    def can_bind_before(self, syntax: ast.expr) -> bool:
        """Whether an expression can move to a line of its own before its statement."""
        statement = self.scope.statement(syntax)
        earlier = (
            part
            for part in ast.walk(statement)
            if isinstance(part, (ast.Call, ast.NamedExpr)) and end_of(part) <= start_of(syntax)
        )
        return (
            isinstance(statement, _SIMPLE_STATEMENTS)
            and self.indentation(statement) is not None
            and self.scope.is_always_evaluated(syntax)
            and all(map(self.is_pure, earlier))
        )

    def bind(self, value: Code, name: str, before: ast.expr) -> Code:
        """Assign code to a new local, on the line before an expression's statement."""
        if not self.can_bind_before(before):
            raise Unwritable
        statement = self.scope.statement(before)
        taken = (
            self.scope.names,
            self.scope.bound,
            self.module.bindings,
            self.scope.hoisted[statement],
        )
        candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
        fresh = next(each for each in candidates if not any(each in names for names in taken))
        self.scope.hoisted[statement].add(fresh)
        text = source_of(value)
        if ("\n" in text or "\r" in text) and not _parses_alone(text):
            text = f"({text})"
        self.insert_line(f"{fresh} = {text}", statement)
        return code.parse(fresh)

    def indentation(self, statement: ast.stmt) -> str | None:
        """Return what precedes a statement on its line, if that is only white space."""
        source = self.module.source
        line_start = source.line_starts[statement.lineno - 1]
        head = source.text[line_start : self.module.span(statement)[0]]
        continued = source.text[max(line_start - 3, 0) : line_start].rstrip("\r\n").endswith("\\")
        return None if head.strip() or continued else head

    def insert_line(self, text: str, before: ast.stmt) -> None:
        indentation = self.indentation(before)
        if indentation is None:
            raise Unwritable
        start = self.module.source.line_starts[before.lineno - 1]
        self.insert(start, f"{indentation}{text}{self.module.source.newline}")

    def insert(self, offset: int, text: str) -> None:
        self._replacements.append((offset, offset, text))

    def replace(self, syntax: ast.expr, new: Code) -> None:
        text = self.module.source.text
        start, end = self.module.span(syntax)
        parent = self.scope.parents[syntax]
        is_argument = isinstance(parent, ast.Call) and parent.func is not syntax
        enclosed = text[start - 1 : start] == "(" and text[end : end + 1] == ")"
        if not (is_argument or enclosed or isinstance(parent, _TAKES_ANY_EXPRESSION)):
            new = code.parenthesised(new)
        written = source_of(new)
        idle_parentheses = enclosed and not is_argument and code.precedence(new) == code.PRIMARY
        if (
            idle_parentheses
            and _parses_alone(written)
            and not text[start - 2 : start - 1].isalnum()
        ):
            start, end = start - 1, end + 1
        self._replacements.append((start, end, written))

    def extend(self, syntax: ast.expr, longer: Code) -> None:
        """Turn an expression into a longer one by the smallest edit, to leave room for others."""
        (start, end), old, new = (
            self.module.span(syntax),
            self.module.text(syntax),
            source_of(longer),
        )
        head = _shared_length(old, new)
        tail = _shared_length(old[head:][::-1], new[head:][::-1])
        self._replacements.append((start + head, end - tail, new[head : len(new) - tail]))

    def edits(self) -> tuple[Edit, ...]:
        source = self.module.source
        for statement in dict.fromkeys((*self._spelling.new_imports, *self._imports)):
            self._add_import(statement)
        replacements = _merged(sorted(self._replacements, key=lambda each: each[:2]))
        removed = sum(source.text.count("#", start, end) for start, end, _ in replacements)
        self.has_overlaps = any(left[1] > right[0] for left, right in pairwise(replacements))
        if (
            self.has_overlaps
            or removed > sum(text.count("#") for _, _, text in replacements)
            or not all(source.can_edit(start, end) for start, end, _ in replacements)
        ):
            raise Unwritable
        return tuple(Edit(text, source.place(start, end)) for start, end, text in replacements)

    def _add_import(self, line: str) -> None:
        """Put an import after the file's first run of imports, or before its first code."""
        source, previous = self.module.source, None
        first_edit = min(start for start, _, _ in self._replacements)
        for statement in self.module.tree.body:
            if self.module.span(statement)[1] > first_edit:
                break
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                previous = statement
            elif previous is not None:
                break
        ending = previous and _LINE_END.match(source.text, self.module.span(previous)[1])
        if not ending:
            raise Unwritable
        self.insert(ending.end(), source.newline + line)


def _shared_length(first: str, second: str) -> int:
    differing = (
        at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]
    )
    return next(differing, min(len(first), len(second)))


def _merged(replacements: Iterable[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    """Join insertions at one place, whose order would otherwise be up to the editor."""
    merged: list[tuple[int, int, str]] = []
    for start, end, text in replacements:
        if merged and merged[-1][0] == merged[-1][1] == start:
            text = merged.pop()[2] + text
        merged.append((start, end, text))
    return merged


def _parses_alone(text: str) -> bool:
    """Whether code needs no enclosing brackets to continue over its lines."""
    if "\n" not in text and "\r" not in text:
        return True
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return False
    return True


def _is_temporary(syntax: Syntax | None) -> bool:
    if isinstance(syntax, ast.Call) and isinstance(syntax.func, ast.Attribute):
        name = syntax.func.attr
        return (
            _is_temporary(syntax.func.value)
            if name.endswith("_")
            else name in ("sum", "mean", "pow", "square", "var", "clamp", "clamp_min", "abs")
        )
    return isinstance(syntax, ast.BinOp)
