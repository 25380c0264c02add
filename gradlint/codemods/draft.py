"""One fix while it is being written: its edits, and the checks that keep them harmless."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from gradlint.analysis.aftermath.site import FixSite
from gradlint.codemods import cells, code, imports, places
from gradlint.codemods.code import Code, Unwritable
from gradlint.codemods.edits import finished, indent_unit
from gradlint.codemods.layout import customary_limit, wrapped
from gradlint.codemods.naming import Local, LocalNames
from gradlint.codemods.neighbours import Neighbours
from gradlint.codemods.scope import ScopeIndex, end_of, start_of
from gradlint.codemods.spelling import Spelling
from gradlint.finding import Edit, Helper
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Node, Syntax
from gradlint.outline.marimo import is_marimo
from gradlint.outline.syntax import dotted_name, imported_name, imported_path
from gradlint.policy.safety import Requirement, unshown
from gradlint.reasons import Role
from gradlint.rulebook.repairs import Effect, Repair
from gradlint.source.concrete import source_of
from gradlint.source.text import Replacement, shared_length

_LONGEST_REPEAT = 20
_NARROWEST_NOTE = 20
_LONGEST_UNBOUND = 60
"""Where no local can be bound. Text that is repeated doubles with each level of nesting."""
_TARGET = re.compile(r"\w+ *= *")
_SIMPLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Expr)
_TAKES_ANY_EXPRESSION = (ast.stmt, ast.keyword, ast.Tuple, ast.List, ast.Lambda, ast.Dict)


class Draft:
    def __init__(
        self,
        site: FixSite,
        scope: ScopeIndex,
        names: LocalNames,
        spelling: Spelling,
        neighbours: Neighbours | None,
        helper_names: dict[str, str],
    ) -> None:
        self.site = site
        self.frame, self.framework, self.facts = site.frame, site.framework, site.facts
        self.module = site.frame.module
        self.scope = scope
        self.helper_names = helper_names
        """What the other fixes of this file, which may be applied with this one, define."""
        self.unmet: list[Requirement] = []
        """What the fix needs, as it is written so far, and the code does not show."""
        self.chosen: dict[str, Local] = {}
        self.names = names
        self.spelling = spelling
        self.neighbours = neighbours
        self.borrowed: dict[str, set[str]] = {}
        """The helpers that the fix imports from each of the project's modules."""
        self.to_share: list[Helper] = []
        self._replacements: list[Replacement] = []
        self._statements: dict[ast.stmt, None] = {}
        self._helpers: dict[str, None] = {}
        self._deleted: set[ast.stmt] = set()
        self.shared: dict[object, Code] = {}
        """What one part of the fix has bound, for the others to use."""
        self._bound: dict[ast.expr, Code] = {}
        self._locals: dict[str, ast.stmt] = {}
        """The variables that the fix assigns, each with the statement that it does so before."""
        self._imports: list[str] = []
        self._notes: dict[tuple[ast.stmt, str], None] = {}

    def begin(self, part: Repair) -> None:
        is_vouched_for = part.safe and part.effect is Effect.OTHER
        self.unmet += [] if is_vouched_for else unshown(part, self.site)

    def lacks(self, need: Need, node: Node, index: int | None = None) -> bool:
        return Requirement(need, node, index) in self.unmet

    def do_without(self, need: Need, node: Node, index: int | None = None) -> None:
        """Record that the fix is written in a form that works whether or not a need is met."""
        self.unmet = [each for each in self.unmet if each != (need, node, index)]

    def write(self, template: str, **values: Code | None) -> Code:
        """Return the code for one of the framework's templates."""
        if template not in self.framework.templates:
            raise Unwritable
        return code.fill(
            self.framework.templates[template],
            values,
            lambda path: code.parse(self.spelling.of(path, self.framework)),
        )

    @contextmanager
    def at_top_level(self) -> Iterator[None]:
        """Write only with the names that the whole file has."""
        if self.spelling.is_passed_in:
            raise Unwritable
        self.spelling.is_global = True
        try:
            yield
        finally:
            self.spelling.is_global = False

    def is_at_hand(self, definition: ast.AST) -> bool:
        """Whether a name of the module is bound when the code runs, and is not that code itself."""
        outermost = [*self.frame.function.lineage()][-1] if self.frame.function else None
        is_earlier = getattr(definition, "lineno", 0) < self.spelling.row
        is_run_later = outermost is not None and not places.may_call_between(
            self.module, self.spelling.row, getattr(definition, "lineno", 0)
        )
        is_itself = outermost is not None and outermost.syntax is definition
        if not cells.is_bound_for(self.module, definition, self.spelling.row):
            return False
        return (
            definition in self.module.tree.body and not is_itself and (is_earlier or is_run_later)
        )

    def has_run(self, statement: ast.AST) -> bool:
        """Whether a statement of the module comes before the code, and leaves its names to it."""
        row = self.spelling.row
        return getattr(statement, "lineno", 0) < row and cells.is_bound_for(
            self.module, statement, row
        )

    def can_define_for(self, syntax: ast.expr) -> bool:
        is_notebook = self.module.source.cells is not None
        return is_notebook or bool(places.preamble_end(self.module, self.module.span(syntax)[0]))

    def define(self, lines: Sequence[str]) -> None:
        self._helpers[self.module.source.newline.join(lines)] = None
        self.spelling.new_imports |= self.spelling.helper_imports

    def own_epsilon(self) -> str | None:
        """Return the name of an epsilon that the code has at hand."""
        for node in (each for it in self.facts.graph.nodes for each in it.inputs):
            is_own = isinstance(node.syntax, ast.arg) and node.frame is self.frame
            is_global = node.frame.function is None and node.frame.module is self.module
            name = node.name or ""
            is_visible = is_own or (is_global and name not in self.scope.bound)
            is_fixed = is_visible and not self.scope.is_assigned(name)
            if (
                is_fixed
                and self.facts.bounds(node).is_epsilon
                and self.facts.guess(node, Role.EPSILON)
            ):
                return name
        return None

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
            if self.module.source.cells is not None:
                is_same &= any(map(self.has_run, self.module.bindings.get(name, ())))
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
            isinstance(
                part, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom, ast.comprehension)
            )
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
        is_formula = sum(isinstance(each, ast.BinOp) for each in ast.walk(syntax)) > 1
        is_short = isinstance(syntax, ast.Name) or (
            len(text) <= _LONGEST_REPEAT and not reduces and not is_formula
        )
        if pure and (
            is_short or (len(text) <= _LONGEST_UNBOUND and not self.can_bind_before(syntax))
        ):
            return self.read(syntax)
        self._bound[syntax] = self.bind(self.read(syntax), name, syntax)
        if replace:
            self.replace(syntax, self._bound[syntax])
        return self._bound[syntax]

    def repeated(self, syntax: ast.expr) -> Code:
        """Return an expression to write a second time, where no local can hold it."""
        if not self.is_pure(syntax) or len(self.module.text(syntax)) > _LONGEST_UNBOUND:
            raise Unwritable
        return self.read(syntax)

    def can_bind_before(self, syntax: ast.expr) -> bool:
        """Whether an expression can move to a line of its own before its statement."""
        statement = self.scope.statement(syntax)
        # What has an effect must not pass a read either, as in `self.count * self.step(x)`.
        passed = (ast.Call, ast.NamedExpr) if self.is_pure(syntax) else ast.expr
        earlier = (
            part
            for part in ast.walk(statement)
            if isinstance(part, passed)
            and end_of(part) <= start_of(syntax)
            and (isinstance(statement, ast.AugAssign) or not self._is_target(part, statement))
        )
        return (
            isinstance(statement, _SIMPLE_STATEMENTS)
            and self.indentation(statement) is not None
            and self.scope.is_always_evaluated(syntax)
            and all(
                self.is_pure(it) and (passed is not ast.expr or self._is_fixed(it))
                for it in earlier
            )
        )

    def _is_target(self, part: ast.AST, statement: ast.stmt) -> bool:
        return any(part in ast.walk(each) for each in getattr(statement, "targets", ()))

    def _is_fixed(self, part: ast.AST) -> bool:
        """Whether no call can change what an expression gives, given that for its parts."""
        if isinstance(part, ast.Attribute):
            return dotted_name(part).partition(".")[0] in self.module.origins
        return isinstance(part, ast.Name | ast.Constant)

    def holds_at(self, expression: ast.expr, place: ast.expr) -> bool:
        """Whether an expression gives the same value if it is read at another place instead."""
        if not self.is_pure(expression) or not self.scope.means_the_same_at(expression, place):
            return False
        objects = (
            it for it in ast.walk(expression) if isinstance(it, ast.Attribute | ast.Subscript)
        )
        if not self.framework.has_mutable_tensors and all(map(self._is_fixed, objects)):
            return True
        return all(
            it in self.facts.graph.pure_calls
            for it in self.scope.effects_between(expression, place)
        )

    def drop_unused(self, replaced: ast.expr, kept: Collection[ast.AST]) -> None:
        """Delete the assignments of the locals that only a replaced expression read."""
        gone = [it for it in ast.walk(replaced) if isinstance(it, ast.Name) and it not in kept]
        for name in gone:
            statement = self.scope.assignment_of(name.id) if self.frame.function else None
            if statement in self._deleted or not set(self.scope.reads[name.id]).issubset(gone):
                continue
            is_read_elsewhere = name.id in self.scope.exported or "locals" in self.scope.reads
            if is_read_elsewhere or not isinstance(statement, ast.Assign):
                continue
            parts = [it for it in ast.walk(statement.value) if it not in kept]
            siblings = getattr(self.scope.parents[statement], "body", ())
            is_alone = isinstance(statement.targets[0], ast.Name) and len(statement.targets) == 1
            calls = (each for each in parts if isinstance(each, ast.Call))
            is_pure = all(each in self.facts.graph.pure_calls for each in calls)
            if is_alone and any(map(_given_name, parts)):
                # Its `name=` may be how other code finds it, so the call stays.
                start, value = self.module.span(statement)[0], self.module.span(statement.value)[0]
                target = _TARGET.match(self.module.source.text, start, value)
                self._replacements.append(Replacement(start, target.end() if target else start, ""))
                self._deleted.add(statement)
            elif is_alone and is_pure and self.scope.statement(replaced) in siblings:
                self._delete(statement)
                gone += [each for each in parts if isinstance(each, ast.Name)]
            elif is_alone:
                raise Unwritable

    def _delete(self, statement: ast.stmt) -> None:
        source = self.module.source
        ending = places.rest_of_line(self.module, statement)
        if not ending or statement.end_lineno is None:
            raise Unwritable
        self._deleted.add(statement)
        starts = source.line_starts
        comment = ending[1] and f"{self.indentation(statement)}{ending[1]}{source.newline}"
        self._replacements.append(
            Replacement(starts[statement.lineno - 1], starts[statement.end_lineno], comment or "")
        )

    def move_up(self, assignment: ast.Assign, before: ast.expr) -> None:
        self._delete(assignment)
        self._locals[self.module.text(assignment.targets[0])] = self.scope.statement(before)
        self.insert_line(self.module.text(assignment), self.scope.statement(before))

    def bind(self, value: Code, name: str, before: ast.expr, *, shared: bool = False) -> Code:
        """Assign code to a new local, on the line before an expression's statement.

        If it is `shared`, other fixes that bind the same code there get the same local.
        """
        if not self.can_bind_before(before):
            raise Unwritable
        statement, text = self.scope.statement(before), source_of(value)
        local = Local(statement, text if shared else object())
        fresh = self.names.choose(name, local, {k for k, v in self.chosen.items() if v != local})
        self.chosen[fresh] = local
        if not _parses_alone(text):
            text = f"({text})"
        self.insert_line(f"{fresh} = {text}", statement)
        self._locals[fresh] = statement
        return code.parse(fresh)

    def would_be_numbered(self, name: str, before: ast.expr) -> bool:
        """Whether a new local could only be told from another by a number, as `norm_2` is."""
        local = Local(self.scope.statement(before), object())
        return self.names.choose(name, local, self.chosen).rpartition("_")[2].isdigit()

    def explain(self, note: str, syntax: ast.expr) -> None:
        """Put a comment above a statement, for a part of the fix that would look needless."""
        self._notes[self.scope.statement(syntax), note] = None

    def _comments(self) -> Iterator[Replacement]:
        source = self.module.source
        for statement, note in self._notes:
            if (indentation := self.indentation(statement)) is not None:
                mark, start = f"{indentation}# ", source.line_starts[statement.lineno - 1]
                lines = textwrap.wrap(note, max(self.line_limit - len(mark), _NARROWEST_NOTE))
                comment = "".join(f"{mark}{each}{source.newline}" for each in lines)
                if comment not in places.comments_above(self.module, statement):
                    yield Replacement(start, start, comment)

    def indentation(self, statement: ast.stmt) -> str | None:
        return places.indentation(self.module, statement)

    def insert_line(self, text: str, before: ast.stmt) -> None:
        indentation = self.indentation(before)
        if indentation is None:
            raise Unwritable
        source, lines = self.module.source, [indentation + text]
        if "\n" not in text and "\r" not in text:
            lines = wrapped(lines[0], self.line_limit, indent_unit(self.module))
        self.insert(source.line_starts[before.lineno - 1], source.newline.join([*lines, ""]))

    def insert(self, offset: int, text: str) -> None:
        self._replacements.append(Replacement(offset, offset, text))

    def replace(self, syntax: ast.expr, new: Code) -> None:
        text = self.module.source.text
        start, end = self.module.span(syntax)
        if (name := _given_name(syntax)) and self.module.text(name) not in source_of(new):
            new = self._named(new, syntax, name)
        parent = self.scope.parents[syntax]
        if (
            isinstance(parent, ast.UnaryOp)
            and isinstance(parent.op, ast.USub)
            and source_of(new).startswith("-")
        ):
            self.replace(parent, code.negated(new))
            return
        self._statements[self.scope.statement(syntax)] = None
        is_argument = isinstance(parent, ast.Call) and parent.func is not syntax
        enclosed = places.parentheses_around(text, start, end)
        if not (is_argument or enclosed or isinstance(parent, _TAKES_ANY_EXPRESSION)):
            new = code.parenthesised(new)
        written = source_of(new)
        is_primary = code.precedence(new) == code.PRIMARY and _parses_alone(written)
        if enclosed and is_primary and not is_argument and not text[enclosed[0] - 1].isalnum():
            start, end = enclosed
        self._replacements.append(Replacement(start, end, written))

    def _named(self, new: Code, old: ast.expr, name: ast.keyword) -> Code:
        """Give new code the `name=` of the call that it replaces, unless that only moves."""
        has_moved = any(self.module.text(old) in each.content for each in self._replacements)
        return new if has_moved else self.write("named", x=new, name=self.read(name.value))

    def extend(self, syntax: ast.expr, longer: Code) -> None:
        """Turn an expression into a longer one by the smallest edit, to leave room for others."""
        (start, end), old, new = (
            self.module.span(syntax),
            self.module.text(syntax),
            source_of(longer),
        )
        head = shared_length(old, new)
        tail = shared_length(old[head:][::-1], new[head:][::-1])
        self._statements[self.scope.statement(syntax)] = None
        self._replacements.append(
            Replacement(start + head, end - tail, new[head : len(new) - tail])
        )

    def edits(self) -> tuple[Edit, ...]:
        is_unbound = any(self._is_read_unbound(*each) for each in self._locals.items())
        if is_unbound or not self._replacements:
            raise Unwritable
        self._replacements[:0] = self._comments()
        first_edit = min(each.start for each in self._replacements)
        for source, names in self.borrowed.items():
            self._borrow(source, names, first_edit)
        if self.module.source.cells is None:
            self._add_to_file(first_edit)
        else:
            self._add_to_cell(first_edit)
        return finished(self.module, self._replacements, self._statements, self.line_limit)

    def _borrow(self, source: str, names: set[str], first_edit: int) -> None:
        module, limit = self.module, self.line_limit
        if longer := imports.extended(module, source, names, first_edit, limit):
            self._replacements.append(longer)
            return
        last = places.last_import(module, first_edit)
        own = [it for it, _ in self.neighbours.imported] if self.neighbours else []
        # The project's own imports stand apart from those of libraries.
        is_apart = last not in own and module.source.cells is None
        line = imports.from_import(module, source, sorted(names), limit)
        self._imports.append(module.source.newline * is_apart + line)

    def _add_to_cell(self, first_edit: int) -> None:
        module, missing = self.module, []
        last = places.last_import(module, first_edit)
        for line, beside in (
            dict.fromkeys(self._imports, last) | self.spelling.new_imports
        ).items():
            near = (it for it in (beside, last) if it)
            here = [
                it for it in near if cells.are_in_one_cell(module, module.span(it)[0], first_edit)
            ]
            if here:
                self._append_to(
                    here[0], f"{module.source.newline}{self.indentation(here[0])}{line}"
                )
            else:
                missing.append(line)
        self._replacements[:0] = cells.additions(module, first_edit, missing, [*self._helpers])

    def _add_to_file(self, first_edit: int) -> None:
        newline = self.module.source.newline
        for line, beside in self.spelling.new_imports.items():
            if self._is_in_marimo_cell(beside):
                raise Unwritable
            self._append_to(beside, f"{newline}{self.indentation(beside)}{line}")
        for line in dict.fromkeys(self._imports):
            self._append_to(places.last_import(self.module, first_edit), newline + line)
        for helper in self._helpers:
            self._append_to(places.preamble_end(self.module, first_edit), newline * 3 + helper)

    def _is_read_unbound(self, name: str, statement: ast.stmt) -> bool:
        """Whether one part of the fix uses a local that another binds later, or in a branch."""
        start = self.module.source.line_starts[statement.lineno - 1]
        end = self.module.span(self.scope.block_of(statement)[-1])[1]
        outside = (each.content for each in self._replacements if not start <= each.start <= end)
        return any(re.search(rf"(?<![\w.]){name}\b(?!=)", each) for each in outside)

    @cached_property
    def line_limit(self) -> int:
        return self.facts.settings.line_length or customary_limit(self.module.source.text)

    def _is_in_marimo_cell(self, statement: ast.stmt) -> bool:
        """A name that such a cell gains is hidden from the others, and may clash with theirs."""
        return bool(statement.col_offset) and is_marimo(self.module.source.text)

    def _append_to(self, statement: ast.stmt | None, text: str) -> None:
        """Add text after a statement's line, and after the comment on that."""
        ending = statement and places.rest_of_line(self.module, statement)
        if not ending:
            raise Unwritable
        self.insert(ending.end(), text)


def _given_name(syntax: ast.AST) -> ast.keyword | None:
    keywords = syntax.keywords if isinstance(syntax, ast.Call) else ()
    return next((each for each in keywords if each.arg == "name"), None)


def _parses_alone(text: str) -> bool:
    """Whether code needs no enclosing brackets, as a walrus or a second line does."""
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
