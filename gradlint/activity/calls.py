"""Matches a call with the functions that it may run, and its arguments with their parameters."""

from __future__ import annotations

from collections.abc import Iterator

from gradlint.activity.files import Ref
from gradlint.activity.foreign import method_row
from gradlint.activity.search import Path
from gradlint.activity.targets import UNKNOWN, Instance, Targets
from gradlint.frameworks import contracts
from gradlint.summary.terms import ANY_NAME, Form

_COMPUTED = (Form.ARITHMETIC, Form.CALL, Form.ITEM)


def callees(targets: Targets, call: Ref) -> list[Ref | str]:
    """Return the project's functions and classes, and the paths of whatever else may be called."""
    callee = call.inputs[0]
    is_method = callee.term.form is Form.METHOD
    if is_method and callee.inputs[0].term.form in _COMPUTED and method_row(str(callee.term.label)):
        return [UNKNOWN]  # the `sum` of `f(x).sum()`, for which `f` need not be read
    found: list[Ref | str] = []
    for each in targets.of(callee) or [UNKNOWN]:
        if isinstance(each, Instance):
            is_vast = not each.is_exact and targets.subclasses(each.of) is None
            found += targets.functions(each, *contracts.FORWARD_METHODS) or [UNKNOWN]
            found += [UNKNOWN] if is_vast else []
        else:
            found.append(each if isinstance(each, Ref | str) else UNKNOWN)
    return [*dict.fromkeys(UNKNOWN if _is_opaque(each) else each for each in found)]


def _is_opaque(callee: Ref | str) -> bool:
    """Whether a function's body does not say what becomes of a gradient."""
    if isinstance(callee, str) or callee.term.form is Form.CLASS:
        return False
    function = callee.function
    return function.is_opaque or function.is_decorated(*contracts.DISPATCHERS)


def is_record(targets: Targets, class_: Ref) -> bool:
    """Whether a class only holds what it is built with, as a dataclass or a named tuple does."""
    is_layer = targets.functions(class_, *contracts.FORWARD_METHODS)
    return not is_layer and not constructors(targets, class_)


def constructors(targets: Targets, class_: Ref) -> list[Ref]:
    """An empty `__init__` is there for type checkers, and a decorator makes the real one."""
    return [each for each in targets.functions(class_, "__init__") if not each.function.is_opaque]


def matches(targets: Targets, call: Ref, function: Ref) -> Iterator[tuple[int, Ref, Path]]:
    """Yield each input's position, a parameter that it may be, and where it lies in that."""
    signature, term = function.function, call.term
    parameters = {it.term.label: it for it in map(function.beside, signature.parameters)}
    ordered = [*parameters.values()][: signature.positional]
    if ordered and signature.owner and not signature.is_decorated("staticmethod"):
        callee = call.inputs[0]
        is_on_class = callee.term.form is Form.METHOD and targets.classes(callee.inputs[0])
        is_named = callee.term.label == function.term.label
        if not (is_on_class and is_named) or signature.is_decorated("classmethod"):
            yield 0, ordered.pop(0), ()
    rests = {str(name).count("*"): each for name, each in parameters.items()}
    for at, key in list(enumerate(term.keys))[1:]:
        if key == ANY_NAME:
            named_only = [*parameters.values()][signature.positional :]
            yield from ((at, each, ()) for each in (*ordered, *named_only))
        elif (ordered and key is None) or key in parameters:
            yield at, parameters[key] if key else ordered.pop(0), ()
        elif rest := rests.get(2 if key else 1):
            yield at, rest, (key,)
