"""The promise of a safe fix: whatever was finite stays, at any scale and dtype, with any mask."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import product

import numpy as np
from autodiff import EAGER, finite, is_variable, runtime
from fixture_format import Data

# Each dtype with its tolerance, and the scales that it can hold.
DTYPES = {
    "float64": (1e-8, (1e-9, 1.0)),
    "float32": (1e-4, (1e-9, 1e-3, 1.0, 1e6)),
    "bfloat16": (6e-2, (1e-6, 1.0)),
    "float16": (1e-2, (1e-3, 1.0, 1e2)),
}
MASK_DTYPES = ("bool", "int32", None)


def takes(framework, dtype) -> bool:
    """On its other backends, most functions of Keras turn float64 into float32."""
    return (framework, dtype) != ("keras", "float64") or runtime("keras").name == "tensorflow"


def is_mask(argument) -> bool:
    values = np.asarray(argument.values if isinstance(argument, Data) else argument)
    is_data = isinstance(argument, Data) and argument.dtype is None
    return values.ndim > 0 and (values.dtype == bool or (is_data and np.isin(values, (0, 1)).all()))


def _varied(arguments, scale, mask_dtype):
    def vary(each):
        if is_variable(each):
            return np.asarray(each, float) * scale
        if mask_dtype != "as given" and is_mask(each):
            values = np.asarray(each.values if isinstance(each, Data) else each)
            return Data(values.astype(mask_dtype or float))._replace(dtype=mask_dtype)
        return each

    return tuple(map(vary, arguments))


def change(old, new, tolerance, unless=()) -> str | None:
    """Compare a result and its gradients. An error is relative to the largest element."""
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        if index in unless:
            continue
        name = "gradient" if index else "result"
        if (before.shape, before.dtype) != (after.shape, after.dtype):
            return f"the {name} {before.dtype}{before.shape} is now {after.dtype}{after.shape}"
        before, after = before.astype(complex), after.astype(complex)
        known = np.isfinite(before) & (index == 0 or finite(old[:1]))
        largest = np.abs(before[known]).max(initial=1e-30)
        if not (np.abs(after - before)[known] <= tolerance * largest).all():
            return f"the {name} {before[known][:6].real} is now {after[known][:6].real}"
    return None


def broken_promises(framework, original, fixed, argument_lists, is_of_order_one) -> Iterator[str]:
    """A stable form may round otherwise, so a change counts only if the original was right."""
    run = runtime(framework)
    before, after = (run.differentiator(_weighted(it, run), EAGER) for it in (original, fixed))
    has_compared = False
    for arguments, (dtype, (tolerance, scales)) in product(argument_lists, DTYPES.items()):
        masks = ("as given", *MASK_DTYPES) if any(map(is_mask, arguments)) else ("as given",)
        for scale, mask in product((1.0,) if is_of_order_one else scales, masks):
            if not takes(framework, dtype):
                continue
            if (mask != "as given" and scale != 1) or (is_of_order_one and dtype == "float16"):
                continue
            given = _varied(arguments, scale, mask)
            with _wide(run, dtype):
                try:
                    old = before(*given, dtype=dtype)
                except Exception:  # the original does not take these either
                    continue
                new = after(*given, dtype=dtype)
            # Code that converts to a dtype of its own is as precise as that one.
            own = DTYPES.get(old[0].dtype.name, (tolerance,))[0]
            allowed = max(tolerance, own, 1e-4 * is_of_order_one)
            if old[0].dtype.name == "float16" != dtype and scale not in DTYPES["float16"][1]:
                continue
            has_compared = True
            if change(old, new, allowed) and (
                fault := change(old, new, allowed, _were_wrong(run, before, given, old, dtype))
            ):
                yield f"{dtype}, scale {scale:g}, mask {mask}: {fault}"
    if not has_compared:
        yield "the original raised at every input, so nothing was compared"


def _weighted(function, run):
    """Weigh the elements unequally: the plain sum of a softmax or a z-score has no gradient."""

    def weighted(*arguments):
        result = function(*arguments)
        weights = np.linspace(1, 2, int(np.prod(result.shape))).reshape(result.shape)
        return result * run.tensor(weights, _name_of(result.dtype))

    return weighted


def _wide(run, dtype):
    return run.jax.enable_x64() if dtype == "float64" and hasattr(run, "jax") else nullcontext()


def _were_wrong(run, before, given, old, dtype) -> list[int]:
    """Return the arrays that were rounding noise: float64 gives others, at almost that input."""
    with _wide(run, "float64"):
        try:
            truths = [
                before(*_varied(given, 1 + shift, "as given"), dtype="float64")
                for shift in (0, 1e-13, 3e-13)
            ]
        except Exception:
            return []

    def differs(truth, was):
        is_known = np.isfinite(was)
        return change([truth.astype(was.dtype)[is_known]], [was[is_known]], DTYPES[dtype][0] / 4)

    return [at for at, was in enumerate(old) if any(differs(each[at], was) for each in truths)]


def run_program(framework, function, arguments, dtype, mode):
    """Return the weighted result and its gradients, for arguments such as `T([1]), D([0])`."""
    run, trained = runtime(framework), []

    def data(values, own=dtype):
        return run.tensor(np.asarray(values), own)

    def slot(values, own=dtype):
        trained.append(np.asarray(values) if own == dtype else None)
        return data(values, own) if trained[-1] is None else _Slot(len(trained) - 1)

    with _wide(run, dtype):
        given = eval(f"[{arguments}]", {"T": slot, "D": data, "np": np})
        slots = [each for each in given if isinstance(each, _Slot)]

        def of_slots(*tensors):
            filled = dict(zip(slots, tensors, strict=True))
            return function(*(filled[it] if isinstance(it, _Slot) else it for it in given))

        weighted = _weighted(of_slots, run)
        if not slots:
            return [run.array(weighted())]
        compiled = {"xla": "xla", "compiled": {"jax": "jit", "tensorflow": "graph"}.get(framework)}
        differentiate = run.differentiator(weighted, compiled.get(mode) or EAGER)
        return differentiate(*(trained[each.index] for each in slots), dtype=dtype)


class _Slot:
    def __init__(self, index):
        self.index = index


def _name_of(dtype) -> str:
    return getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")
