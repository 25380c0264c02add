"""A record of the calls that made each living tensor, from which a bad step can be run again.

It computes nothing. Of the values it keeps only those that the calls cannot make again, such as
the batch, and small ones that have no gradient. Activations are freed when they always are.
"""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Parameter

from ..stacks import Stack, here
from . import private

_SMALL = 1 << 16
"""Elements. A copy of such a tensor costs less than the Python around it."""
_BUDGET = 32 << 20
_BUDGET_WITH_GRADIENT = 1 << 30
_CALL_BYTES = 1500
_MOST_CALLS = 100_000
_LONGEST_SPAN = 2
_LONGEST_LIST = 32
_SHARED_COPY = 1 << 20

_ATOMS = {type(None), bool, int, float, str, slice, torch.dtype, torch.device}
_RANDOM = re.compile("drop|rand|normal_?$|bernoulli|uniform|attention|gumbel|rrelu|gamma$|lstm|gru")
_FACTORY = re.compile("_like$|^new_")
_AUGMENTED = re.compile("__i(add|sub|mul|truediv|div|floordiv|pow|mod|and|or|xor)__|__setitem__")
_TENSOR_PROPERTIES = ("T", "mT", "H", "mH", "real", "imag", "data")
_READS = ("item", "tolist", "numpy", "__array__", "__float__", "isnan", "isfinite", "isinf")
_UNRECORDED = (
    *("backward", "size", "dim", "numel", "stride", "__len__", "__bool__", "__repr__"),
    *("__format__", "__deepcopy__", "__reduce_ex__", "requires_grad_", "detach_", "retain_grad"),
    *("is_floating_point", "is_complex", "is_contiguous", "register_hook", "share_memory_"),
)


class Kind(NamedTuple):
    """What the name of a function says."""

    name: str
    is_recorded: bool = True
    is_in_place: bool = False
    is_random: bool = False
    is_factory: bool = False
    is_read: bool = False
    is_opaque: bool = False
    """It runs more Python, which the record does not see."""


@cache
def kind_of(function: Any) -> Kind:
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__"):
        attribute = getattr(function.__self__, "__name__", "")
        if name == "__set__":
            return Kind(attribute, is_recorded=attribute == "data", is_in_place=True)
        return Kind(attribute, is_recorded=attribute in _TENSOR_PROPERTIES)
    is_in_place = (name.endswith("_") and not name.endswith("__")) or _AUGMENTED.match(name)
    module = getattr(function, "__module__", None) or ""
    return Kind(
        name,
        name not in _UNRECORDED and not module.startswith(("torch.distributed", "torch._ops.prof")),
        bool(is_in_place),
        bool(_RANDOM.search(name)),
        bool(_FACTORY.search(name)),
        name in _READS,
    )


class Value(weakref.ref):  # type: ignore[type-arg]
    """A tensor at one time. It refers to the tensor weakly."""

    __slots__ = (
        *("alias", "call", "index", "is_copy", "kept", "key", "label", "owner", "varied"),
        "version",
    )
    alias: Value | None
    """The plain tensor whose `.data` it is. A write changes that one too."""
    call: Call | None
    index: int
    is_copy: bool
    """Whether `kept` has memory of its own."""
    kept: Any
    key: int
    label: tuple[str, Stack] | None
    """Which batch of which loader it is."""
    owner: weakref.ref[Any] | None
    """The parameter whose `.data` it is."""
    varied: bool
    version: int

    def tensor(self) -> Any:
        """Return it as it was, if it is still there."""
        if self.is_copy and self.kept is not None:
            return self.kept
        for tensor in (self(), self.kept):
            if tensor is not None and tensor._version == self.version:
                return tensor
        return None


class Call:
    __slots__ = (
        *("__weakref__", "args", "autocast", "cost", "function", "generation", "inputs"),
        *("kind", "kwargs", "number", "random", "span", "stack", "target", "varied"),
    )
    args: Any
    """With a `Value` for each tensor, and a plain weak reference for each parameter, so that a
    score does not keep its model alive. None once it cannot be run again."""
    autocast: list[tuple[str, Any]]
    cost: int
    function: Callable[..., Any]
    generation: int
    inputs: list[Value]
    kind: Kind
    kwargs: Any
    number: int
    random: Any
    span: int
    """Over how many steps its ancestry reaches, as that of a running mean does."""
    stack: Stack
    target: Any
    """What it changes in place."""
    varied: bool

    def release(self) -> None:
        self.args = self.kwargs = self.random = self.target = None
        self.inputs = []


def random_state(generator: Any = None) -> tuple[Any, Any, Any]:
    device = torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None
    return torch.get_rng_state(), device, generator and generator.get_state()


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list)):
        if len(value) <= _LONGEST_LIST or isinstance(value[0], (Tensor, tuple, list)):
            for each in value:
                yield from tensors_in(each)
    elif isinstance(value, dict):
        yield from tensors_in(list(value.values()))


def substituted(value: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """Return a copy of some arguments, with each instance of `kind` replaced."""
    if isinstance(value, kind):
        return replace(value)
    if type(value) is tuple or type(value) is list:
        if len(value) <= _LONGEST_LIST or isinstance(value[0], (kind, tuple, list)):
            return type(value)([substituted(each, kind, replace) for each in value])
    elif type(value) is dict:
        return {key: substituted(each, kind, replace) for key, each in value.items()}
    return value


def parameters_of(call: Call) -> list[Any]:
    found: list[Any] = []
    substituted((call.args, call.kwargs), weakref.ref, found.append)
    return [each() for each in found if not isinstance(each, Value)]


def ancestry(values: Iterable[Value]) -> list[Call]:
    """Return the calls that the gradient of some values passes through."""
    calls: dict[int, Call] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if value.varied and (call := value.call) is not None and id(call) not in calls:
            calls[id(call)] = call
            pending += call.inputs
    return list(calls.values())


class Tape:
    def __init__(self) -> None:
        self.generation = 0
        self.writers: dict[int, Call] = {}
        """The call that last changed each parameter, by its identity."""
        self.has_written = False
        self.last_read: Value | None = None
        """The last loss that the script looked at."""
        self._values: dict[int, Value] = {}
        self._calls: list[weakref.ref[Call]] = []
        self._spent = 0
        self._numbers = count()
        values = self._values

        def forget(value: Value) -> None:
            if values.get(value.key) is value:
                del values[value.key]

        self._forget = forget

    def known(self, tensor: Any) -> Value | None:
        return self._values.get(id(tensor))

    def value_of(self, tensor: Any) -> Value:
        value = self._values.get(id(tensor))
        if value is not None and value.version == tensor._version:
            if value.varied == tensor.requires_grad:
                return value
            return self._derive(tensor, _with_gradient, value, tensor.requires_grad)
        if value is not None and (base := tensor._base) is not None and base.dtype == tensor.dtype:
            # Its base has been written since.
            return self._derive(tensor, Tensor.as_strided, base, *_geometry(tensor, base))
        return self._new(tensor, None, 0)

    def begin(self, function: Any, kind: Kind, args: Any, kwargs: Any) -> Call:
        """Note the arguments of a call that is about to run."""
        call = Call()
        call.function, call.kind, call.kwargs = function, kind, kwargs
        inputs = call.inputs = []
        noted = call.args = list(args)
        # This runs for every operation, so the common arguments come first.
        for index, each in enumerate(args):
            if type(each) is Tensor:
                noted[index] = self._note(inputs, each)
            elif type(each) is Parameter:
                noted[index] = weakref.ref(each)
            elif type(each) not in _ATOMS:
                noted[index] = substituted(each, Tensor, partial(self._note, inputs))
        if kwargs and not _ATOMS.issuperset(map(type, kwargs.values())):
            call.kwargs = substituted(kwargs, Tensor, partial(self._note, inputs))
        call.random = random_state(kwargs.get("generator")) if kind.is_random else None
        call.target = None
        if kind.is_in_place or kwargs:
            is_in_place = args and (kind.is_in_place or kwargs.get("inplace"))
            target = args[0] if is_in_place else kwargs.get("out")
            if isinstance(target, Tensor) and not target.is_inference():
                call.target = self._before_writing(target)
        if kind.is_read and inputs and inputs[0].varied and args[0].numel() == 1:
            self.last_read = inputs[0]
        return call

    def _note(self, inputs: list[Value], tensor: Any) -> Any:
        value = self._values.get(id(tensor))
        if value is None and type(tensor) is Parameter:
            return weakref.ref(tensor)
        if value is None and tensor.is_inference():
            return tensor
        if (
            value is None
            or value.version != tensor._version
            or value.varied != tensor.requires_grad
        ):
            value = self.value_of(tensor)
        inputs.append(value)
        return value

    def end(self, call: Call, args: Any, result: Any) -> bool:
        """Note what a call made. Return whether any of it has a gradient."""
        if call.target is not None:
            return self._written(call)
        if (
            type(result) is Tensor
            and result.requires_grad
            and call.inputs
            and not call.kind.is_factory
        ):
            if id(result) not in self._values:
                self._complete(call, True)
                self._new(result, call, 0)
            return True
        made = [result] if type(result) is Tensor else list(tensors_in(result))
        is_varied = is_used = False
        for index, tensor in enumerate(made):
            if not (tensor.is_floating_point() or tensor.is_complex()):
                continue
            is_varied |= tensor.requires_grad
            if id(tensor) in self._values or type(tensor) is not Tensor or tensor.is_inference():
                continue  # An argument came back as it was.
            value = self._new(tensor, call, index)
            if call.kind.name in ("data", "detach") and type(args[0]) is Parameter:
                value.owner = weakref.ref(args[0])
            elif call.kind.name in ("data", "detach") and call.inputs and not args[0].requires_grad:
                value.alias = call.inputs[0]
            is_used = True
        if is_used:
            self._complete(call, is_varied)
            if call.kind.is_factory or not _has_tensor(call, args):
                call.release()
        return is_varied

    def _before_writing(self, tensor: Any) -> Any:
        if type(tensor) is Parameter:
            return tensor, None, None
        base = tensor._base
        if base is not None and (type(base) is not Tensor or base.dtype != tensor.dtype):
            base = None
        values = [self.value_of(each) for each in (tensor, base) if each is not None]
        for value, each in zip(values, (tensor, base)):
            if each.numel() <= _SMALL and (value.call is None or not value.varied):
                value.kept, value.is_copy = each.detach().clone(), True
                self._spent += each.numel() * each.element_size()
        return tensor, values[0], None if base is None else values[1]

    def _written(self, call: Call) -> bool:
        tensor, old, old_base = call.target
        self.has_written = True
        call.target = old
        self._complete(call, tensor.requires_grad and not _is_weight(tensor))
        if old is None or old.owner or _is_weight(tensor):
            whole = tensor if tensor._base is None else tensor._base
            self._wrote(call, old.owner() if old and old.owner else whole)
            self._values.pop(id(tensor), None)
            return False
        new = self._new(tensor, call, 0)
        if old.alias is not None and (original := old.alias()) is not None:
            old.alias.kept, old.alias.is_copy, old.alias.version = old.kept, old.is_copy, -1
            new.alias = self._new(original, call, 0)
        if old_base is not None:
            base = tensor._base
            self._derive(base, _with_view_written, old_base, new, _geometry(tensor, base))
        return bool(tensor.requires_grad)

    def _wrote(self, call: Call, weight: Any) -> None:
        if weight is not None:
            if id(weight) not in self.writers:
                weakref.finalize(weight, self.writers.pop, id(weight), None).atexit = False
            self.writers[id(weight)] = call

    def _derive(self, tensor: Any, function: Any, *args: Any) -> Value:
        """Record a change that no call of the script's shows."""
        call = self.begin(function, Kind(""), args, {})
        call.inputs += [each for each in args if isinstance(each, Value)]
        self._complete(call, tensor.requires_grad)
        return self._new(tensor, call, 0)

    def _new(self, tensor: Any, call: Call | None, index: int) -> Value:
        value = self._values[id(tensor)] = Value(tensor, self._forget)
        value.key, value.version, value.varied = id(tensor), tensor._version, tensor.requires_grad
        value.call, value.index = call, index
        value.kept = value.label = value.alias = value.owner = None
        value.is_copy = False
        return value

    def _complete(self, call: Call, is_varied: bool) -> None:
        call.stack, call.number, call.varied = here(None, 3), next(self._numbers), is_varied
        call.generation, call.span, call.cost = self.generation, 0, _CALL_BYTES
        call.autocast = _autocast() if private.is_any_autocast_enabled() else _NO_AUTOCAST
        for value in call.inputs:
            maker = value.call
            if maker is not None and maker.args is not None:
                is_carried = maker.generation != self.generation
                if is_carried and maker.span >= _LONGEST_SPAN and not value.varied:
                    maker.release()
                else:
                    call.span = max(call.span, maker.span + is_carried)
                    if value.varied:
                        continue
            if value.kept is None:
                call.cost += _keep(value, is_needed=is_varied or not (maker and maker.args))
        self._calls.append(weakref.ref(call))
        self._spent += call.cost
        if self._spent > _BUDGET // 8:
            self._sweep()

    def _sweep(self) -> None:
        """Hold the record to its budget, oldest first. A loop may chain results without end."""
        calls = [call for each in self._calls if (call := each()) and call.args is not None]
        plain = varied = 0
        for age, call in enumerate(reversed(calls)):
            plain, varied = (
                (plain, varied + call.cost) if call.varied else (plain + call.cost, varied)
            )
            if age > _MOST_CALLS or (plain > 2 * _BUDGET and not call.varied):
                call.release()
            elif varied > _BUDGET_WITH_GRADIENT if call.varied else plain > _BUDGET:
                plain -= 0 if call.varied else call.cost - _CALL_BYTES
                call.cost = _CALL_BYTES
                for value in call.inputs:
                    value.kept = None
        self._calls = [weakref.ref(call) for call in calls]
        self._spent = -len(calls) * _CALL_BYTES // 2


_NO_AUTOCAST: list[tuple[str, Any]] = []


def _autocast() -> list[tuple[str, Any]]:
    devices = [each for each in ("cpu", "cuda") if torch.is_autocast_enabled(each)]
    return [(each, torch.get_autocast_dtype(each)) for each in devices]


def _has_tensor(call: Call, args: Any) -> bool:
    return bool(call.inputs) or call.kind.is_opaque or any(True for _ in tensors_in(args))


def _keep(value: Value, *, is_needed: bool) -> int:
    """Hold on to a tensor's memory, but not to its graph. Return how many bytes that is."""
    tensor = value()
    if tensor is None:
        return 0
    size = tensor.numel()
    if size > _SMALL and not is_needed:
        return 0
    value.kept, value.is_copy = tensor.detach(), False
    # A batch from a loader's worker holds a file descriptor, of which there are few.
    if value.call is None and size <= _SHARED_COPY and _is_shared(tensor):
        value.kept, value.is_copy = value.kept.clone(), True
    return int(size * tensor.element_size())


def _is_weight(tensor: Any) -> bool:
    """To ask a view whether it is a leaf can raise."""
    whole = tensor if tensor._base is None else tensor._base
    return type(whole) is Parameter or bool(whole.requires_grad and whole.is_leaf)


def _is_shared(tensor: Any) -> bool:
    is_dense = tensor.layout is torch.strided and not tensor.is_nested
    return bool(is_dense and tensor.is_cpu and tensor.is_shared())


def _geometry(view: Any, base: Any) -> tuple[Any, Any, int]:
    return view.size(), view.stride(), view.storage_offset() - base.storage_offset()


def _with_gradient(tensor: Any, is_wanted: bool) -> Any:
    return tensor.detach().requires_grad_(is_wanted)


def _with_view_written(base: Any, view: Any, geometry: tuple[Any, Any, int]) -> Any:
    whole = base.clone()
    whole.as_strided(*geometry).copy_(view)
    return whole
