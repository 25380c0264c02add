"""The outline of one file: which statement binds each name, and which framework it uses."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from gradlint.frameworks import FOREIGN_ARRAYS, differentiates, framework_of
from gradlint.frameworks.keras import KERAS, KERAS_BACKEND
from gradlint.frameworks.python import NUMPY
from gradlint.frameworks.table import Framework
from gradlint.frameworks.tensorflow import TENSORFLOW
from gradlint.outline.contents import Contents, contents_of
from gradlint.outline.declarations import Declarations
from gradlint.outline.definitions import ClassOutline, FunctionOutline, FunctionSyntax
from gradlint.outline.hidden_imports import with_plain_imports
from gradlint.outline.marimo import with_cells_at_top_level
from gradlint.outline.precision import MixedPrecision, mixed_precision_in
from gradlint.outline.slices import Slicer
from gradlint.outline.syntax import (
    DEFINITIONS,
    bindings,
    dotted_name,
    imported_name,
    imported_path,
    statements,
)
from gradlint.source import Source

Parent = FunctionOutline | ClassOutline | None
Located = ast.expr | ast.stmt | ast.keyword | ast.arg

_GLOBAL = re.compile(r"global(?<!\wglobal) +(\w+(?: *, *\w+)*) *(?:[\r\n#;]|$)")
# Apart, as each is then found by its first letters, many times faster.
_HALF_PRECISION = [
    re.compile(each)
    for each in (
        *(r"float16(?<!bfloat16)", r"fp16(?<!bfp16)", r"\.half\b"),
        *("autocast", r"16-(mixed|true)", "GradScaler"),
    )
]


class Module:
    """A parsed file."""

    def __init__(self, source: Source, tree: ast.Module) -> None:
        self.source = source
        self.tree = with_plain_imports(with_cells_at_top_level(tree, source.text), source.text)
        self.path = str(source.path) if source.path else None
        self.folder = str(source.path.parent) if source.path else None
        self.packages: list[str] = []
        """The names of the packages around it, outermost first; known once it is imported."""
        self.bindings = bindings(tree.body)
        self._functions: dict[ast.AST, FunctionOutline] = {}
        self._classes: dict[ast.AST, ClassOutline] = {}
        self._bound: dict[str, Contents] = {}

    def function(self, syntax: FunctionSyntax, parent: Parent) -> FunctionOutline:
        """Return the one outline of a function."""
        if syntax not in self._functions:
            self._functions[syntax] = FunctionOutline(syntax, parent)
        return self._functions[syntax]

    def class_(self, syntax: ast.ClassDef, parent: Parent) -> ClassOutline:
        """Return the one outline of a class."""
        if syntax not in self._classes:
            self._classes[syntax] = ClassOutline(syntax, parent)
        return self._classes[syntax]

    @cached_property
    def functions(self) -> list[FunctionOutline]:
        """The functions and methods that are not nested in another function."""
        return list(self._functions_in(None))

    def _functions_in(self, owner: ClassOutline | None) -> Iterator[FunctionOutline]:
        for statement in statements(owner.syntax.body if owner else self.tree.body):
            if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
                yield self.function(statement, owner)
            elif isinstance(statement, ast.ClassDef):
                yield from self._functions_in(self.class_(statement, owner))

    def function_at(self, row: int) -> FunctionOutline | None:
        """Return the one of `functions` that holds a row."""
        index = bisect_right(self.functions, row, key=lambda each: each.syntax.lineno) - 1
        is_inside = index >= 0 and row <= (self.functions[index].syntax.end_lineno or 0)
        return self.functions[index] if is_inside else None

    @cached_property
    def parameter_types(self) -> list[str]:
        """The plain and dotted names that annotate parameters, in the order of their first use."""
        annotations = (it.annotation for each in self.functions for it, _ in each.parameters)
        plain = (each for each in annotations if isinstance(each, ast.Name | ast.Attribute))
        return [*dict.fromkeys(map(dotted_name, plain))]

    def contents_bound_to(self, name: str) -> Contents:
        if name not in self._bound:
            self._bound[name] = contents_of(self.bindings[name])
        return self._bound[name]

    def span(self, syntax: Located) -> tuple[int, int]:
        """Return the offsets of a piece of syntax in the text."""
        assert syntax.end_lineno is not None and syntax.end_col_offset is not None
        offset = self.source.offset
        return (
            offset(syntax.lineno, syntax.col_offset),
            offset(syntax.end_lineno, syntax.end_col_offset),
        )

    def text(self, syntax: Located) -> str:
        start, end = self.span(syntax)
        return self.source.text[start:end]

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """The import statements outside any function."""
        found = statements(self.tree.body)
        return [each for each in found if isinstance(each, (ast.Import, ast.ImportFrom))]

    @cached_property
    def top_level(self) -> Contents:
        """What the code outside functions and classes mentions."""
        skipped = (*DEFINITIONS, ast.Import, ast.ImportFrom)
        return contents_of(each for each in self.tree.body if not isinstance(each, skipped))

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer([each for each in self.tree.body if not isinstance(each, DEFINITIONS)])

    @cached_property
    def origins(self) -> dict[str, str]:
        """The dotted path behind each imported name."""
        return {
            imported_name(alias): imported_path(statement, alias)
            for statement in self.imports
            for alias in statement.names
        }

    @cached_property
    def star_imports(self) -> dict[str, list[ast.ImportFrom]]:
        """By the last name of their module."""
        found: dict[str, list[ast.ImportFrom]] = {}
        for each in self.bindings.get("*", ()):
            assert isinstance(each, ast.ImportFrom)
            found.setdefault((each.module or "").rpartition(".")[2], []).append(each)
        return found

    @cached_property
    def framework_star_imports(self) -> list[ast.ImportFrom]:
        found = (each for namesakes in self.star_imports.values() for each in namesakes)
        return [each for each in found if not each.level and framework_of(each.module or "")]

    @cached_property
    def original_names(self) -> set[str]:
        """What the imported things are called where they come from."""
        return {path.rpartition(".")[2] for path in self.origins.values()}

    @cached_property
    def imported_paths(self) -> set[str]:
        paths: set[str] = set()
        for statement in self.imports:
            if isinstance(statement, ast.Import):
                paths.update(alias.name for alias in statement.names)
            elif not statement.level:
                paths.update(f"{statement.module}.{alias.name}" for alias in statement.names)
        return paths

    @cached_property
    def frameworks(self) -> set[Framework]:
        """The frameworks that the file imports."""
        found = (framework_of(path) for path in self.imported_paths)
        return {framework for framework in found if framework and differentiates(framework)}

    @cached_property
    def framework(self) -> Framework | None:
        """The framework of a tensor that nothing else is known of."""
        backends = self.frameworks - {KERAS, KERAS_BACKEND}
        if len(backends) == 1:
            return next(iter(backends))
        if backends:
            return None
        if KERAS_BACKEND in self.frameworks:
            return KERAS_BACKEND
        return KERAS if self.frameworks else None

    @cached_property
    def declarations(self) -> Declarations:
        return Declarations(self.source, self.tree)

    @cached_property
    def uses_numpy(self) -> bool:
        return any(framework_of(path) is NUMPY for path in self.imported_paths)

    @cached_property
    def uses_foreign_arrays(self) -> bool:
        return any(path.partition(".")[0] in FOREIGN_ARRAYS for path in self.imported_paths)

    @cached_property
    def uses_tensorflow_1(self) -> bool:
        return TENSORFLOW in self.frameworks and "tensorflow.compat.v1" in self.imported_paths

    @cached_property
    def mentions_half_precision(self) -> bool:
        return any(each.search(self.source.text) for each in _HALF_PRECISION)

    @cached_property
    def mixed_precision(self) -> MixedPrecision | None:
        return mixed_precision_in(self.tree, self.source.text)

    @cached_property
    def rebound_globals(self) -> set[str]:
        """Names that some function declares `global`, and which are therefore no constants."""
        if "global " not in self.source.text:
            return set()
        declared = ",".join(_GLOBAL.findall(self.source.text))
        return {name.strip() for name in declared.split(",")}
