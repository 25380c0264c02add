"""The small functions that a fix adds to a file, once, so that each use stays one call."""

from __future__ import annotations

import ast
import re
from itertools import count, takewhile

from gradlint.codemods import code, reuse
from gradlint.codemods.code import Code, Unwritable, number
from gradlint.codemods.draft import Draft
from gradlint.codemods.edits import indent_unit
from gradlint.codemods.layout import wrapped
from gradlint.codemods.sharing import meaning
from gradlint.outline.syntax import DEFINITIONS, last_name
from gradlint.source.concrete import source_of

NONZERO_DIVISOR, ONE_FOR_ZERO = "_nonzero_divisor", "_one_for_zero"
_POWER_SUMMARY = "A power, with a gradient of 0 at 0."
_POWER_PARAMETERS = "x, exponent: float"
"""TorchScript takes a parameter with no annotation for a tensor."""
_ROOT_SUMMARY = "The square root, with a gradient of 0 at 0."
_NORM_PARAMETERS = "axis=None, keepdims=False"
_TENSOR_PARAMETER = re.compile(r"\b[xy]\b")


def substituted(
    x: Code, test: Code, value: float, draft: Draft, where: str = "where", *, keeps: bool = True
) -> Code:
    """Return `where(test, x, value)`, or the other way round unless the test `keeps` `x`.

    `x` is written twice if the framework needs it.
    """
    filler = number(value)
    if draft.framework.needs_full_fillers:
        filler = draft.write("zero" if value == 0 else "one", x=x)
        if value not in (0, 1):
            filler = code.fill("value * x", {"value": number(value), "x": filler})
    then, otherwise = (x, filler) if keeps else (filler, x)
    return draft.write(where, keep=test, x=then, fill=otherwise)


def safe_sqrt(draft: Draft) -> Code:
    if own := reuse.own_root(draft):
        return code.parse(own)
    return _define("_safe_sqrt", "x", _ROOT_SUMMARY, _guarded_root(draft), draft)


def _guarded_root(draft: Draft, exponent: Code | None = None) -> dict[str, Code]:
    with draft.at_top_level():
        return _double_where(draft, exponent)


def _double_where(draft: Draft, exponent: Code | None = None) -> dict[str, Code]:
    x, nonzero, result = map(code.parse, ("x", "nonzero", "power" if exponent else "root"))
    test, inner = draft.write("differs", x=x, point=number(0)), substituted(x, nonzero, 1, draft)
    return {
        "nonzero =": test,
        f"{source_of(result)} =": code.fill("x ** p", {"x": inner, "p": exponent})
        if exponent
        else draft.write("sqrt", x=inner),
        "return": substituted(result, nonzero, 0, draft),
    }


def safe_sqrt_with(x: Code, draft: Draft) -> Code:
    """Return a guarded root for code that is given its array library, and hands that on."""
    body = _double_where(draft)
    parts = (part for each in body.values() for part in ast.walk(ast.parse(source_of(each))))
    libraries = {each.id for each in parts if isinstance(each, ast.Name)} - {"x", "nonzero", "root"}
    if len(libraries) != 1 or not libraries <= draft.scope.bound:
        raise Unwritable
    (library,) = libraries
    helper = _define(
        "_safe_sqrt_with", f"{library}, x", _ROOT_SUMMARY, body, draft, is_for_tensors=False
    )
    return code.call(helper, code.parse(library), x)


def safe_pow(draft: Draft) -> Code:
    body = _guarded_root(draft, code.parse("exponent"))
    return _define("_safe_pow", _POWER_PARAMETERS, _POWER_SUMMARY, body, draft)


def power_of_any(draft: Draft) -> Code:
    plain = plain_power(code.parse("x"), code.parse("exponent"))
    return _define_for_any("_safe_power", _POWER_PARAMETERS, _POWER_SUMMARY, {}, plain, draft)


def root_of_any(draft: Draft) -> Code:
    """Return a guarded root that takes an array or a number as well, and gives one back."""
    of_tensor = {} if draft.framework.adds_booleans else _guarded_root(draft)
    plain = plain_power(code.parse("x"), number(0.5))
    return _define_for_any("_safe_root", "x", _ROOT_SUMMARY, of_tensor, plain, draft)


def nonzero_of_any(draft: Draft) -> Code:
    x = code.parse("x")
    of_tensor = {} if draft.framework.adds_booleans else _one_for_zero(draft)
    summary = "Put 1 in place of each 0, in a tensor, an array or a number."
    return _define_for_any(NONZERO_DIVISOR, "x", summary, of_tensor, plain_nonzero(x), draft)


def masked_of_any(where: str, draft: Draft) -> Code:
    x, keep = map(code.parse, ("x", "keep"))
    with draft.at_top_level():
        of_tensor = {"return": substituted(x, keep, 1, draft, where)}
    summary = "Put 1 where `keep` is false or, if `x` is no tensor, where it is 0."
    return _define_for_any("_safe_operand", "x, keep", summary, of_tensor, plain_nonzero(x), draft)


def plain_nonzero(x: Code) -> Code:
    """Operators alone keep the type of what they are given."""
    return code.fill("x + (x == 0)", {"x": x})


def plain_power(x: Code, exponent: Code) -> Code:
    return code.fill("(x != 0) * y ** p", {"x": x, "y": plain_nonzero(x), "p": exponent})


def _define_for_any(
    name: str, parameters: str, summary: str, of_tensor: dict[str, Code], plain: Code, draft: Draft
) -> Code:
    body = {"return": plain}
    if of_tensor:
        with draft.at_top_level():
            test = draft.write("is_tensor", x=code.parse("x"))
        unit = indent_unit(draft.module)
        body = {"if": test, **{unit + start: each for start, each in of_tensor.items()}, **body}
    return _define(name, parameters, summary, body, draft, is_for_tensors=False)


def safe_hypot(draft: Draft) -> Code:
    x, y, nonzero, length = map(code.parse, ("x", "y", "nonzero", "length"))
    with draft.at_top_level():
        body = {
            "nonzero =": draft.write("differs", x=draft.write("hypot", x=x, y=y), point=number(0)),
            "length =": draft.write("hypot", x=substituted(x, nonzero, 1, draft), y=y),
            "return": substituted(length, nonzero, 0, draft),
        }
    return _define("_safe_hypot", "x, y", "The hypotenuse, with a gradient of 0 at 0.", body, draft)


def off_origin(y: Code, x: Code, draft: Draft) -> Code:
    a, b = (draft.write("differs", x=each, point=number(0)) for each in (y, x))
    return code.fill("a | b", {"a": a, "b": b})


def safe_atan2(draft: Draft) -> Code:
    """Return an `atan2` that takes an array or a number beside a tensor, as the original does."""
    x, y, at_origin = map(code.parse, ("x", "y", "at_origin"))
    with draft.at_top_level():
        # `where` converts its second side to the dtype of its first.
        one = draft.write("one", x=code.parse("y + x"))
        body = {
            "at_origin =": draft.write("not", x=off_origin(y, x, draft)),
            "return": draft.write(
                "atan2", y=y, x=draft.write("where", keep=at_origin, x=one, fill=x)
            ),
        }
    summary = "The angle, with a gradient that is finite at the origin."
    return _define("_safe_atan2", "y, x", summary, body, draft, is_for_tensors=False)


def is_call(guarded: Code) -> bool:
    return re.match(r"_?safe_\w+\(", source_of(guarded)) is not None


def is_call_of(syntax: ast.AST, helper: str) -> bool:
    """In the `helpers` module a name has no underscore, and beside another framework a suffix."""
    name = last_name(syntax) if isinstance(syntax, ast.Call) else None
    return (name or "").removeprefix("_").startswith(helper.removeprefix("_"))


def safe_norm(draft: Draft, *, has_order: bool, as_divisor: bool) -> Code:
    x, nonzero, length = map(code.parse, ("x", "nonzero", "length"))
    order = code.parse("ord") if has_order else None

    def norm(of: Code, keepdims: str) -> Code:
        return draft.write(
            "norm", x=of, ord=order, axis=code.parse("axis"), keepdims=code.parse(keepdims)
        )

    where = "broadcasting_where" if draft.module.uses_tensorflow_1 else "where"
    with draft.at_top_level():
        body = {
            "nonzero =": draft.write("differs", x=norm(x, "True"), point=number(0)),
            "x =": substituted(x, nonzero, 1, draft, where),
            "return" if as_divisor else "length =": norm(x, "keepdims"),
        }
        if not as_divisor:
            body["return"] = substituted(
                length, draft.write("shaped", x=nonzero, y=length), 0, draft
            )
    name = f"_{'nonzero' if as_divisor else 'safe'}_{'p_' * has_order}norm"
    purpose = "made positive for a zero vector" if as_divisor else "with a gradient of 0 at 0"
    parameters = f"x, {'ord, ' * has_order}{_NORM_PARAMETERS}"
    return _define(name, parameters, f"The norm, {purpose}.", body, draft)


def one_for_zero(draft: Draft) -> Code:
    return _define(ONE_FOR_ZERO, "x", "Put 1 in place of each 0.", _one_for_zero(draft), draft)


def _one_for_zero(draft: Draft) -> dict[str, Code]:
    x = code.parse("x")
    with draft.at_top_level():
        return {"return": substituted(x, draft.write("differs", x=x, point=number(0)), 1, draft)}


def _define(
    name: str,
    parameters: str,
    summary: str,
    body: dict[str, Code],
    draft: Draft,
    *,
    is_for_tensors: bool = True,
) -> Code:
    """Return the name of a helper, which is added unless the file has it."""
    module, unit, limit = draft.module, indent_unit(draft.module), draft.line_limit
    statements = (
        f"{unit}{it} {source_of(value)}{':' * (it == 'if')}" for it, value in body.items()
    )
    lines = [line for each in statements for line in wrapped(each, limit, unit)]
    wanted = "\n".join((f"def helper({parameters}):", *lines))
    if own := reuse.own_function(wanted, draft):
        return code.parse(own)
    signature = f"({parameters})"
    if is_for_tensors and (tensor := _tensor_annotation(draft)):
        signature = _TENSOR_PARAMETER.sub(rf"\g<0>: {tensor}", signature) + f" -> {tensor}"

    def definition(called: str) -> list[str]:
        return [
            *wrapped(f"def {called}{signature}:", limit, unit),
            f'{unit}"""{summary}"""',
            *lines,
        ]

    public = name.removeprefix("_")
    reuse.offer_to_share(definition(public), draft)
    name = public if draft.neighbours and draft.neighbours.is_home else name
    is_plain = not is_for_tensors and len(body) == 1  # it names no framework
    if len({each.name for each in module.frameworks} - {"keras"}) > 1 and not is_plain:
        name += f"_{draft.framework.name}"
    for fresh in (name if at == 1 else f"{name}_{at}" for at in count(1)):
        binders = module.bindings.get(fresh, ())
        # The scope of code outside functions holds the helper itself.
        is_shadowed = fresh in draft.scope.bound and draft.scope.parents.keys().isdisjoint(binders)
        if is_shadowed or not all(_is_same(each, wanted) for each in binders):
            continue
        if not binders and draft.helper_names.setdefault(fresh, wanted) != wanted:
            continue
        if any(map(draft.is_at_hand, binders)):
            break
        # A notebook's cell may define again what another keeps to itself, or runs later.
        if not binders or module.source.cells is not None:
            draft.define(definition(fresh))
            break
    return code.parse(fresh)


def _tensor_annotation(draft: Draft) -> str | None:
    """Return how the file annotates a tensor, if that can be evaluated where a helper goes."""
    module = draft.module
    for written in module.parameter_types:
        name, dot, rest = written.partition(".")
        if f"{module.origins.get(name)}{dot}{rest}" in draft.framework.tensor_types:
            preamble = [*takewhile(lambda it: not isinstance(it, DEFINITIONS), module.tree.body)]
            is_bound = (it in preamble and draft.has_run(it) for it in module.bindings[name])
            return written if all(is_bound) else None
    return None


def _is_same(found: ast.AST, text: str) -> bool:
    wanted = ast.parse(text).body[0]
    if not isinstance(found, ast.FunctionDef) or not isinstance(wanted, ast.FunctionDef):
        return False
    return meaning(found, {}) == meaning(wanted, {})
