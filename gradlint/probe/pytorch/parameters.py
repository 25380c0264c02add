"""What becomes of each parameter: where it is made, and whether it is ever trained."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from torch.nn import Module, Parameter

from ..stacks import Stack, here, is_users, site
from ..untrained import FEWEST_STEPS, Weight, made_by_keras
from .tape import Call, Tape, Value, ancestry, parameters_of, tensors_in

_SMALL = 1 << 16
_MOST_CUTS = 200


class _Record:
    def __init__(self, parameter: Any, step: int, gone: Callable[[Any], None]) -> None:
        self.parameter = weakref.ref(parameter, gone)
        self.weight = Weight("", ())
        self.since = self.until = step
        self.checksum: float | None = None
        self.is_written = False


class Parameters:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.saw_optimizer = False
        self._modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._made: dict[int, dict[str, Stack]] = {}
        self._records: dict[int, _Record] = {}
        self._finished: list[Weight] = []
        self._updates: weakref.WeakKeyDictionary[Any, Stack] = weakref.WeakKeyDictionary()
        self._edited: dict[int, Value] = {}
        self._cuts: set[object] = set()
        self._used: dict[int, Stack] = {}
        self._cut_at: dict[int, Stack] = {}
        self._others: list[weakref.ref[Any]] = []
        self._sloped: set[int] = set()
        self._unapplied: set[int] = set()
        self._fresh: dict[int, Weight] = {}
        """The parameters that layers have made in this forward pass."""
        self._remade: dict[tuple[object, str], tuple[int, Weight]] = {}
        self._origin = self._next_audit = 0

    def registered(self, module: Any, name: str | None = None, parameter: Any = None) -> None:
        if id(module) not in self._modules:
            self._modules[id(module)], self._made[id(module)] = module, {}
            weakref.finalize(module, self._made.pop, id(module), None).atexit = False
        if name is not None:
            self._made[id(module)].setdefault(name, stack := here())
            if self.saw_optimizer and _is_layer_in_forward(stack) and len(self._fresh) < _MOST_CUTS:
                self._fresh[id(parameter)] = Weight(f"{type(module).__name__}.{name}", stack)

    def add_optimizer(self, optimizer: Any) -> None:
        if optimizer not in self.optimizers:
            self.optimizers.add(optimizer)
            self.saw_optimizer = True
            self._next_audit = 0  # Another model may be starting.

    def trainable(self) -> list[Any]:
        return [each for optimizer in self.optimizers for each in weights_of(optimizer)]

    def is_weight(self, tensor: Any) -> bool:
        return isinstance(tensor, Parameter) or any(each is tensor for each in self.trainable())

    def last_update(self, weight: Any) -> Stack:
        for optimizer, stack in self._updates.items():
            if any(each is weight for each in weights_of(optimizer)):
                return stack
        return ()

    def edited_gradient(self, weight: Any) -> list[Value]:
        """Return its gradient at the last update, if the script had changed that."""
        return [self._edited[id(weight)]] if id(weight) in self._edited else []

    def describe(self, parameter: Any) -> tuple[str, Stack]:
        return next((each[1:3] for each in self._homes() if each[0] is parameter), ("", ()))

    def used(self, call: Call, args: Any, *, is_cut: bool) -> None:
        """In the first steps, note the parameters whose gradient would end at a call."""
        direct = [id(each) for each in tensors_in(args) if type(each) is Parameter]
        if not call.kind.is_in_place and call.kind.name not in ("data", "detach", "numpy"):
            self._used.update({key: here() for key in direct if key not in self._used})
        if not is_cut or not any(value.varied for value in call.inputs):
            return
        stack = here()
        if (key := site(stack)) not in self._cuts and len(self._cuts) < _MOST_CUTS:
            self._cuts.add(key)
            for earlier in ancestry(call.inputs):
                for each in parameters_of(earlier):
                    self._cut_at.setdefault(id(each), stack)

    def leaves(self, roots: Sequence[Any], step: int) -> list[Any]:
        """Return what `backward` may have given a gradient. The graph is searched only at times."""
        leaves = self.trainable()
        if not leaves or step + 1 >= self._next_audit:
            owned = set(map(id, leaves))
            others = [each for each in _leaves(roots) if id(each) not in owned]
            self._others = [weakref.ref(each) for each in others]
            for each in others:
                self._note_if_fresh(each, step)
        self._fresh.clear()
        return leaves + [leaf for each in self._others if (leaf := each()) is not None]

    def _note_if_fresh(self, parameter: Any, step: int) -> None:
        """A layer that is made in `forward` is new at each step. The script may fill it, though."""
        weight, writer = self._fresh.get(id(parameter)), self._tape.writers.get(id(parameter))
        if weight and (writer is None or site(writer.stack) == site(weight.made)):
            first, weight = self._remade.setdefault(
                (site(weight.made), weight.name), (step, weight)
            )
            weight.is_made_anew = step - first >= FEWEST_STEPS - 1

    def differentiated(self, leaves: Sequence[Any], sizes: Iterable[float], step: int) -> None:
        for leaf, size in zip(leaves, sizes):
            if id(leaf) not in self._sloped and type(leaf) is Parameter:
                weight = self._record(leaf, step).weight
                weight.has_gradient = True
                if size != 0:
                    weight.has_slope = True
                    self._sloped.add(id(leaf))
                    self._unapplied.add(id(leaf))

    def updating(self, optimizer: Any, weights: Sequence[Any], step: int, stack: Stack) -> None:
        if step >= self._next_audit or optimizer not in self._updates:
            for each in weights:
                weight = self._record(each, step).weight
                weight.is_in_optimizer = weight.is_updated = True
        self._updates[optimizer] = stack
        for each in weights if self._unapplied else ():
            if id(each) in self._unapplied and each.grad is not None:
                self._unapplied.discard(id(each))
                self._record(each, step).weight.is_applied = True
        for each in weights if self._tape.has_written else ():
            # A gradient that `backward` wrote is unknown to the tape.
            value = self._tape.known(each.grad)
            if value is not None and value.call is not None and each.numel() <= _SMALL:
                self._edited[id(each)] = value
        self.audit(step)

    def audit(self, step: int, *, is_last: bool = False) -> None:
        """Look at the parameters that are not trained so far. They may be gone at the exit."""
        if step < self._next_audit and not is_last:
            return
        self._origin = self._origin if self._next_audit else step
        self._next_audit = step + 1 + (step - self._origin) // 4
        for key, record in list(self._records.items()):
            if record.parameter() is None:
                self._retire(key)
        pending = [each for each in self._records.values() if not each.weight.is_trained]
        if not pending:
            return
        homes = {id(each[0]): each[1:] for each in self._homes()}
        in_optimizer = set(map(id, self.trainable()))
        for record in pending:
            parameter = record.parameter()
            if parameter is not None:
                record.until = step
                record.weight.is_in_optimizer |= id(parameter) in in_optimizer
                self._look_at(record, parameter, homes.get(id(parameter)))

    def weights(self) -> list[Weight]:
        judged = [each.weight for each in self._records.values() if _is_judged(each)]
        return [*self._finished, *judged, *(weight for _, weight in self._remade.values())]

    def _look_at(self, record: _Record, parameter: Any, home: Any) -> None:
        weight = record.weight
        weight.is_used |= id(parameter) in self._used
        weight.cut = weight.cut or self._cut_at.get(id(parameter), ())
        if home:
            weight.name, weight.made, _ = home
        weight.made = weight.made or self._used.get(id(parameter), ())
        # Weight decay changes a parameter whose gradient is 0.
        is_decayed = weight.is_updated and weight.has_gradient and not weight.has_slope
        if parameter.requires_grad and not parameter.is_meta and not is_decayed:
            checksum = float(parameter.detach().abs().sum())
            record.is_written |= record.checksum not in (None, checksum)
            record.checksum = checksum
        is_evaluated = bool(home) and not home[2].training and not weight.is_in_optimizer
        # A layer that was replaced lives on in the optimizer, and in no model.
        is_discarded = not weight.name and not weight.is_used and not weight.has_gradient
        is_frozen = not parameter.requires_grad or is_evaluated
        weight.is_excused = record.is_written or is_frozen or is_discarded

    def _record(self, parameter: Any, step: int) -> _Record:
        record = self._records.get(id(parameter))
        if record is None or record.parameter() is not parameter:
            if record is not None:
                self._retire(id(parameter))
            key = id(parameter)
            record = self._records[key] = _Record(
                parameter, step, lambda _: self._sloped.discard(key)
            )
        return record

    def _retire(self, key: int) -> None:
        record = self._records.pop(key)
        if _is_judged(record) and record.weight.cause and len(self._finished) < _SMALL:
            self._finished.append(record.weight)

    def _homes(self) -> Iterator[tuple[Any, str, Stack, Any]]:
        """Yield each parameter with its full name, the place where it was made, and its module."""
        modules = {id(it): it for each in list(self._modules.values()) for it in each.modules()}
        parents = {
            id(child): (key, name)
            for key, module in modules.items()
            for name, child in _children(module)
        }
        for key, module in modules.items():
            path, seen = [], {key}
            while key in parents and parents[key][0] not in seen:
                key, name = parents[key]
                path.append(name)
                seen.add(key)
            prefix = ".".join([type(modules[key]).__name__, *reversed(path)])
            for name, parameter in module.named_parameters(recurse=False):
                if "/" in name and name in made_by_keras:
                    yield parameter, name, made_by_keras[name], module
                else:
                    made = self._made.get(id(module), {}).get(name, ())
                    yield parameter, f"{prefix}.{name}", made, module


def weights_of(optimizer: Any) -> list[Any]:
    return [each for group in getattr(optimizer, "param_groups", ()) for each in group["params"]]


def _leaves(roots: Sequence[Any]) -> Iterator[Any]:
    pending = [each.grad_fn for each in roots if each.grad_fn is not None]
    seen = set(pending)
    while pending:
        node = pending.pop()
        following = node.next_functions
        if not following and hasattr(node, "variable"):
            yield node.variable
        for each, _ in following:
            if each is not None and each not in seen:
                seen.add(each)
                pending.append(each)


def _is_layer_in_forward(stack: Stack) -> bool:
    """Whether the script's `forward` is running the constructor of a layer."""
    names = [code.co_name for code, _ in stack]
    return "__init__" in names and any(
        code.co_name == "forward" and is_users(code.co_filename)
        for code, _ in stack[names.index("__init__") :]
    )


def _is_judged(record: _Record) -> bool:
    return record.until - record.since >= FEWEST_STEPS - 1


def _children(module: Any) -> Iterator[tuple[str, Any]]:
    """Yield its layers, with those in a plain list or dictionary, which it does not register."""
    yield from module.named_children()
    for name, value in vars(module).items():
        if not name.startswith("_") and isinstance(value, (list, tuple, dict)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((f"{name}[{key!r}]", it) for key, it in items if isinstance(it, Module))
