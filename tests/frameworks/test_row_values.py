"""Each row's function exists, has the row's parameters, and computes the row's formula."""

import ast
import inspect

import pytest
from table_rows import COMPUTING, ROWS

from gradlint.frameworks.formulas import parse_formula, parse_signature

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

Kind = inspect.Parameter
BY_POSITION = (Kind.POSITIONAL_ONLY, Kind.POSITIONAL_OR_KEYWORD)
BY_NAME = (Kind.POSITIONAL_OR_KEYWORD, Kind.KEYWORD_ONLY)

# Their result is text, a description, or on a device that the tests may not have.
NO_NUMBERS = {
    *(f"builtins.{name}" for name in ("print", "str", "repr", "format")),
    "torch.Tensor.cuda",
    # Whatever was in memory, which can be NaN.
    *(path for path in COMPUTING if ROWS[path].formula == "fixed(uninitialised=True)"),
}


def spellings(path, name):
    keywords = parse_signature(ROWS[path].signature).keywords
    return [spelling for spelling, meaning in keywords.items() if meaning == name]


def used_names(path):
    return {each.id for each in ast.walk(parse_formula(ROWS[path].formula)) if hasattr(each, "id")}


def assert_computes(path, real, arguments, keywords):
    from formula_values import assert_fits
    from real_functions import bind, claimed
    from row_examples import layer_inputs

    result, claim = real(*arguments, **keywords), claimed(path, bind(path, arguments, keywords))
    if callable(claim):
        formula = parse_formula(ROWS[path].formula)
        inputs = layer_inputs(
            path, len(formula.args.args) if isinstance(formula, ast.Lambda) else 1
        )
        result, claim = result(*real.convert(inputs)), claim(*inputs)
    assert_fits(getattr(result, "default", result), claim, real.to_array)


def assert_computes_by_name(path, real, arguments, named):
    """Call with each spelling of each name that the real function takes. It must take one."""
    parameters = real.parameters()
    is_open = parameters is None or any(x.kind is Kind.VAR_KEYWORD for x in parameters.values())
    choices = {
        name: [each for each in spellings(path, name) if each in (parameters or ())]
        or (spellings(path, name) if is_open else [])
        for name in named
    }
    assert all(choices.values()), choices
    if parameters is None:
        choices = accepted_spellings(real, arguments, named, choices)
    for index in range(max(map(len, choices.values()), default=0)):
        keywords = {each[index % len(each)]: named[name] for name, each in choices.items()}
        assert_computes(path, real, arguments, keywords)


def accepted_spellings(real, arguments, named, choices):
    """PyTorch's own functions have no signature to read, so they are asked by calling them."""
    from itertools import product

    for names in product(*choices.values()):
        try:
            real(*arguments, **dict(zip(names, named.values(), strict=True)))
        except TypeError:
            continue
        return {name: [spelling] for name, spelling in zip(named, names, strict=True)}
    pytest.fail(f"no spelling is accepted: {choices}")


@pytest.mark.parametrize("path", COMPUTING)
def test_parameters_are_in_their_real_places(path):
    from real_functions import real_functions

    found = real_functions(path)
    assert found, "no such function"
    signature, parameters = parse_signature(ROWS[path].signature), found[0].parameters() or {}
    listed = [each for each in parameters.values() if each.kind in BY_POSITION]
    for name, real in zip(signature.positional, listed, strict=False):
        if real.name in signature.keywords:
            assert signature.keywords[real.name] == name
        elif real.kind in BY_NAME and real.name != "self":
            assert name not in used_names(path), f"`{name}` is in the place of `{real.name}`"


@pytest.mark.parametrize("path", [path for path in COMPUTING if path not in NO_NUMBERS])
def test_value_is_that_of_the_formula(path):
    from real_functions import real_functions
    from row_examples import NO_OPTION, OPTIONS, examples

    signature = parse_signature(ROWS[path].signature)
    real, *older = real_functions(path)
    parameters = real.parameters()
    for arguments, keywords in examples(path):
        assert_computes(path, real, arguments, keywords)

    (arguments, keywords), *_ = examples(path)
    if keywords or len(arguments) > len(signature.positional):
        return
    operands = dict(zip(signature.positional, arguments, strict=False))
    optional = used_names(path) - operands.keys() - NO_OPTION.get(path, set())
    options = {name: each for name, each in OPTIONS.items() if name in optional}

    # A method's receiver, and whatever the function itself insists on, stay positional.
    kinds = [each.kind for each in (parameters or {}).values()]
    fixed = max(path.startswith(("torch.Tensor.", "method.")), kinds.count(Kind.POSITIONAL_ONLY))
    is_unnamed = parameters is None and (not path.startswith("torch") or path == "torch.from_numpy")
    if Kind.VAR_POSITIONAL in kinds or is_unnamed:
        fixed = len(arguments)
    named = dict(list(operands.items())[fixed:])
    if named.keys() <= used_names(path):
        for function in (real, *older):
            assert_computes_by_name(path, function, arguments[:fixed], named | options)
    elif options:
        assert_computes_by_name(path, real, arguments, options)

    if parameters is None and path.startswith("torch"):
        following = signature.positional[len(arguments) :]
        count = next((i for i, x in enumerate(following) if x not in options or x == "dtype"), None)
        assert_computes(path, real, (*arguments, *(options[x] for x in following[:count])), {})
