"""What a call of code outside the project does with gradients, read off the frameworks' rows."""

from __future__ import annotations

import ast
import sys
from collections.abc import Set
from dataclasses import dataclass, field

from gradlint.activity.files import Ref
from gradlint.activity.targets import UNKNOWN
from gradlint.frameworks import (
    ARRAY_METHODS,
    OBJECT_METHODS,
    TORCH_METHODS,
    contracts,
    differentiates,
    find_row,
    framework_of,
    has_table,
)
from gradlint.frameworks.formulas import parse_formula, parse_signature
from gradlint.frameworks.table import Row
from gradlint.ops import NO_GRADIENT, ROOTS, SELECTIONS, Op
from gradlint.summary.terms import ANY_NAME, Form, Key

_HARMLESS_METHODS = (
    contracts.CONTAINER_METHODS | contracts.ATTRIBUTE_SETTERS | contracts.LOGGING_METHODS
)
"""Nothing differentiates what these are given, beyond what the summary itself shows."""
_STOPS = {*NO_GRADIENT, Op.FILLED} - {Op.PARAMETER}


@dataclass
class Behaviour:
    """Inputs are counted as in the call's term, so the callee or the receiver is 0."""

    passed: Set[int] = frozenset()
    """The inputs that get a gradient from the result."""
    is_source: bool = False
    is_known: bool = True
    roots: set[int] = field(default_factory=set)
    """The inputs that it differentiates: values, or functions."""
    variable: int | None = None
    """The one parameter that a transform differentiates with respect to, if that is known."""
    is_transform: bool = False
    has_aux: bool = False
    is_forward: bool = False
    part: Key = None
    """The only part of the result that has a gradient, as the values of `topk` do."""


def method_row(name: str) -> Row | None:
    return TORCH_METHODS.get(name) or ARRAY_METHODS.get(name) or TORCH_METHODS.get(name.rstrip("_"))


def behaviour_of(call: Ref, path: str) -> Behaviour:
    callee, keys = call.inputs[0].term, call.term.keys
    everything = set(range(len(keys)))
    if is_without_gradient(path):
        return Behaviour()
    if row := find_row(path):
        return _Reading(row, call, first=1).behaviour
    name = str(callee.label) if callee.form is Form.METHOD else ""
    if name in contracts.DIFFERENTIATING_METHODS or (name == "compile" and keys[1:]):
        losses = {at for at, key in enumerate(keys) if key == "loss"} or {1 + (name == "compile")}
        return Behaviour(roots=losses | ({0} if name in ("compile", "backward") else set()))
    if path == UNKNOWN or "()" in path:  # a method of some object, or a call of one
        if name in OBJECT_METHODS[Op.TAPE] and "GradientTape" in call.file.summary.labelled:
            return _Reading(OBJECT_METHODS[Op.TAPE][name], call, first=0).behaviour
        if row := method_row(name):
            found = _Reading(row, call, first=0).behaviour
            # It may be no tensor after all, as in `self.backend.sum(x)` and `block.norm(x)`.
            if found.passed and not name.endswith(("_as", "to")):
                found.passed = everything
            return found
        is_model = path.endswith("()") and not find_row(path[:-2])
        is_source = is_model or name in contracts.WEIGHT_FACTORIES
        return Behaviour(
            everything,
            is_source,
            is_known=name in _HARMLESS_METHODS,
        )
    module, _, last = path.rpartition(".")
    is_plain = module.partition(".")[0] in sys.stdlib_module_names or module.endswith("random")
    is_plain |= has_table(module) and last.islower()
    is_known = is_plain or differentiates(framework_of(path))
    return Behaviour(everything, is_source=not is_plain, is_known=is_known)


def is_without_gradient(path: str) -> bool:
    """Whether something belongs to NumPy, a data loader, a logger or the like."""
    top, framework = path.partition(".")[0].removesuffix("()"), framework_of(path)
    if framework and not differentiates(framework):
        return True
    is_standard = top in sys.stdlib_module_names and top not in contracts.PLUMBING_MODULES
    return is_standard or f"{path}.".startswith(contracts.MODULES_WITHOUT_GRADIENT)


class _Reading:
    """One call, with the inputs that each parameter of its row gets."""

    def __init__(self, row: Row, call: Ref, first: int) -> None:
        signature, self._call = parse_signature(row.signature), call
        self._given: dict[str, set[int]] = {}
        positional = iter(signature.positional)
        for at, key in list(enumerate(call.term.keys))[first:]:
            name = signature.keywords.get(str(key)) if key else next(positional, signature.rest)
            for each in (
                {*signature.keywords.values(), signature.rest} if key == ANY_NAME else [name]
            ):
                self._given.setdefault(each or "", set()).add(at)
        self.behaviour = Behaviour()
        self.behaviour.passed = self._passed(parse_formula(row.formula), is_whole=True)

    def _literal(self, name: str) -> object:
        terms = [self._call.inputs[at].term for at in self._given.get(name, ())]
        return terms[0].label if len(terms) == 1 and terms[0].form is Form.LITERAL else UNKNOWN

    def _sides(self, choice: ast.IfExp) -> list[ast.expr]:
        test = choice.test
        name = next(
            it.id for it in ast.walk(test) if isinstance(it, ast.Name) and it.id != "is_operand"
        )
        literal = self._literal(name)
        if name not in self._given or (literal != UNKNOWN and isinstance(test, ast.Call)):
            return [choice.orelse]
        if isinstance(test, ast.Compare) and literal != UNKNOWN:
            holds = literal == ast.literal_eval(test.comparators[0])
            return [choice.body if holds else choice.orelse]
        return [choice.body] if isinstance(test, ast.Name) else [choice.body, choice.orelse]

    def _passed(self, formula: ast.AST, *, is_whole: bool = False) -> set[int]:
        if isinstance(formula, ast.Name):
            return self._given.get(formula.id, set())
        parts: list[ast.AST] = [*ast.iter_child_nodes(formula)]
        if isinstance(formula, ast.IfExp):
            sides = self._sides(formula)
            return set().union(
                *(self._passed(it, is_whole=is_whole and not sides[1:]) for it in sides)
            )
        if isinstance(formula, ast.Call):
            name, parts = ast.unparse(formula.func).rstrip("_"), [*formula.args]
            options = {each.arg: ast.unparse(each.value) for each in formula.keywords}
            if name in ROOTS or name == "differentiated":
                self._note_root(formula, options)
            self.behaviour.is_source |= name in (Op.WEIGHT, Op.INPUT)
            if name in _STOPS or options.get("dtype") in ("'int'", "'bool'"):
                return set()
            if name == "record":
                parts = [each.value for each in formula.keywords]
                self.behaviour.part = 0 if is_whole and "indices" in options else None
            parts = parts[1:] if name in SELECTIONS else parts[:1] if name == Op.INDEX else parts
        return set().union(*map(self._passed, parts))

    def _note_root(self, formula: ast.Call, options: dict[str | None, str]) -> None:
        found = self.behaviour
        found.roots |= self._passed(formula.args[0])
        found.is_transform = ast.unparse(formula.func) == "differentiated"
        found.is_forward = "forward" in options
        found.has_aux = "has_aux" in self._given and self._literal("has_aux") is not False
        chosen = self._literal("argnums") if "argnums" in self._given else 0
        found.variable = chosen if "has_aux" in options and isinstance(chosen, int) else None
