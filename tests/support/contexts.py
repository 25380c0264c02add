"""The circumstances that a safe fix must survive, and how a program is run in each.

A context says nothing where the original raises. Wherever the original runs, the fixed program
must too, with the same type, the same finite values and gradients, and each NaN that came in.
"""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from autodiff import is_tensor, is_variable, runtime
from fixture_format import Data
from promise import change

TOLERANCE = 1e-3


def unchanged(each):
    return each


class Context(NamedTuple):
    name: str
    rewrite: Callable[[str], str] = unchanged
    """Changes the source, before it is fixed."""
    wrap: Callable[..., Any] | None = None
    """Takes the function of the tensors and some examples of them, and gives what is to run."""
    operand: Callable[..., Any] | None = None
    """Makes some of the arguments, from their values and the runtime."""
    compiles: str | None = None
    """The mode in which the function and its gradient are compiled together."""
    keeps_nan: bool = False
    unless: str | None = None
    """A pattern of the sources that are wrong in it to begin with."""


# Later code writes in place.


def _writing(source):
    """Make each function write to all of its variables, and to its result, before it returns."""
    tree = ast.parse(source)
    for function in [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]:
        *body, last = function.body
        if isinstance(last, ast.Return) and last.value:
            written = f"outcome = {ast.unparse(last.value)}\noutcome *= 2\nreturn outcome + 0"
            function.body = [*body, *ast.parse(written).body]
    return ast.unparse(tree) + "\n"


def _caller_writes_result(function, _):
    return lambda *tensors: function(*tensors).mul_(2)


def _caller_writes_operands(function, _):
    def call(*tensors):
        result = function(*tensors)
        for each in tensors:
            each.copy_(each.detach().clone())
        return result

    return call


# Other kinds of operand.


def _values(argument):
    return np.asarray(argument.values if isinstance(argument, Data) else argument)


def _whole(values):
    return np.ceil(np.asarray(values, float) * 5)


def _with_nan(values, run):
    values = np.array(values, float)
    values.flat[0] = np.nan
    return run.tensor(values, "float32")


def _another(run):
    return runtime("jax" if run.name == "torch" else "torch")


def _of_another_framework(values, run):
    return _another(run).tensor(np.asarray(values), "float32")


OPERANDS = [
    Context("float64 array", operand=lambda values, _: np.asarray(values, float)),
    Context("float32 array", operand=lambda values, _: np.asarray(values, "float32")),
    Context("integer array", operand=lambda values, _: _whole(values).astype(int)),
    Context("float", operand=lambda values, _: float(np.ravel(values)[0])),
    Context("int", operand=lambda values, _: int(np.ravel(_whole(values))[0])),
    Context("int32", operand=lambda values, run: run.tensor(_whole(values), "int32")),
    Context(
        "uint8",
        operand=lambda values, run: run.tensor(_whole(values).astype("uint8"), "uint8"),
        unless=r"exp\(-",
    ),
    Context("NaN", operand=_with_nan, keeps_nan=True),
    Context(
        "complex",
        rewrite="UNIT = 1j\n{}".format,
        operand=lambda values, run: run.tensor(np.asarray(values) * (1 + 0.5j), "complex64"),
    ),
    Context("another framework", operand=_of_another_framework),
]


# Other ways of running.


def _compiled(function, _):
    torch = runtime("torch").torch
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


def _exported(function, examples):
    torch = runtime("torch").torch
    layer = type("Layer", (torch.nn.Module,), {"forward": lambda _, *tensors: function(*tensors)})
    return torch.export.export(layer(), tuple(examples)).module()


def _traced(function, examples):
    return runtime("torch").torch.jit.trace(function, tuple(examples), check_trace=False)


def _traced_symbolically(function, examples):
    names = ", ".join(f"x{at}" for at in range(len(examples)))
    spelled_out = eval(f"lambda {names}: function({names})", {"function": function})
    return runtime("torch").torch.fx.symbolic_trace(spelled_out)


def _mapped(name, function, _):
    run = runtime(name)
    if name == "tensorflow":
        mapped = lambda *rows: run.tf.vectorized_map(lambda it: function(*it), rows)  # noqa: E731
    else:
        mapped = getattr(run, name).vmap(function)
    return lambda *tensors: mapped(*(each[None] for each in tensors))


WAYS = {
    "torch": [
        Context("write here", _writing),
        Context("caller writes the result", wrap=_caller_writes_result),
        Context("caller writes the operands", wrap=_caller_writes_operands),
        Context("compile", wrap=_compiled),
        Context("export", wrap=_exported),
        Context("trace", wrap=_traced),
        Context("fx", wrap=_traced_symbolically),
        Context("vmap", wrap=partial(_mapped, "torch")),
    ],
    "jax": [Context("jit", compiles="jit"), Context("vmap", wrap=partial(_mapped, "jax"))],
    "tensorflow": [
        Context("tf.function", compiles="graph"),
        Context("xla", compiles="xla"),
        Context("vmap", wrap=partial(_mapped, "tensorflow")),
    ],
}


def contexts_of(framework) -> list[Context]:
    return [*OPERANDS, *WAYS[runtime(framework).name]]


class Outcome(NamedTuple):
    kind: str
    arrays: list[np.ndarray]


def _outcomes(function, argument_lists, chosen, context, run) -> Iterator[Outcome]:
    """Run a function on each list. What captures a graph sees only the last of them."""
    places = [at for at, each in enumerate(argument_lists[0]) if is_tensor(each)]
    free = [at for at in places if at not in chosen]
    fixed, kinds = {}, []

    def of_tensors(*tensors):
        given = fixed | dict(zip(free, tensors, strict=True))
        return function(*(given.get(at, each) for at, each in enumerate(argument_lists[0])))

    examples = [run.convert(argument_lists[-1][at]) for at in free]
    wrapped = context.wrap(of_tensors, examples) if context.wrap else of_tensors

    def weighted(*tensors):
        result = wrapped(*tensors)
        kinds.append(type(result).__module__.partition(".")[0].removesuffix("lib"))
        # The plain sum of a softmax or a z-score has no gradient, nor has that of their squares.
        return result * result * result if context.operand is None else result

    differentiate = run.differentiator(weighted, context.compiles or "eager")
    for arguments in argument_lists:
        for at in chosen:
            fixed[at] = context.operand(_values(arguments[at]), run)
        rest = [arguments[at] for at in free]
        if any(map(is_variable, rest)) and context.name != "complex":
            arrays = differentiate(*rest)
        else:
            result = weighted(*map(run.convert, rest))
            arrays = [np.asarray(result.detach() if hasattr(result, "detach") else result)]
        yield Outcome(kinds[-1], arrays)


def _fault(old, new, context) -> str | None:
    if old.kind != new.kind:
        return f"a value of {old.kind} is now one of {new.kind}"
    if context.keeps_nan and (np.isnan(old.arrays[0]) & ~np.isnan(new.arrays[0])).any():
        return "a NaN that came in no longer comes out"
    return change(old.arrays, new.arrays, TOLERANCE)


def verdicts(framework, original, fixed, regular, singular, context) -> Iterator[str | None]:
    """Yield a fault, or None, for each time that the original runs in a context."""
    run = runtime(framework)
    places = [at for at, each in enumerate(regular) if is_tensor(each)]
    numeric = [at for at in places if _values(regular[at]).dtype != bool]
    choices = {(at,) for at in numeric} | {tuple(numeric)} if context.operand else {()}
    is_same_shape = all(_values(regular[at]).shape == _values(singular[at]).shape for at in places)
    is_same_call = all(a == b for a, b in zip(regular, singular, strict=True) if not is_tensor(a))
    argument_lists = [regular]
    if context.operand is None and is_same_shape and is_same_call:
        argument_lists.append(singular)
    for chosen in sorted(choices):
        try:
            old = [*_outcomes(original, argument_lists, chosen, context, run)]
        except Exception:
            continue
        if context.operand is _of_another_framework and old[0].kind != _another(run).name:
            continue  # it was converted on the way, by luck
        try:
            new = [*_outcomes(fixed, argument_lists, chosen, context, run)]
        except Exception as error:
            yield f"arguments {chosen}: {type(error).__name__}: {str(error)[:200]}"
        else:
            faults = (_fault(*pair, context) for pair in zip(old, new, strict=True))
            yield next((f"arguments {chosen}: {each}" for each in faults if each), None)
