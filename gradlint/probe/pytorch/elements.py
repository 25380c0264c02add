"""Watches each ATen operator of a replay, forward and backward, and tracks its bad elements."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import Any

import numpy as np
import torch

from ..origins import Arrays, Origin, Taint, Tracker, Where
from ..replaying import CannotReplay
from ..stacks import Stack, here, site
from . import private
from .tape import tensors_in


def is_floating(value: Any) -> bool:
    """Whether it is a tensor of floating numbers that lie in memory in the usual way."""
    return (
        _is_dense(value)
        and (value.is_floating_point() or value.is_complex())
        and _has_memory(value)
    )


def _is_dense(value: Any) -> bool:
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and value.layout is torch.strided and not value.is_nested


def _has_memory(tensor: Any) -> bool:
    """Autograd has zeros without any, and to read them crashes."""
    return not (private.is_symbolic_zero(tensor) or tensor.is_meta or _is_freed(tensor))


def _is_freed(tensor: Any) -> bool:
    return bool(tensor.numel() and not tensor.untyped_storage().nbytes())


def _stored(value: Any) -> Any:
    """A sparse tensor is tracked by the values that it stores."""
    return value._values() if isinstance(value, torch.Tensor) and value.is_sparse else value


def is_bad(tensor: Any) -> bool:
    values = _stored(tensor)
    return is_floating(values) and not torch.isfinite(values.detach()).all().item()


def array(tensor: Any) -> Any:
    if not is_floating(tensor):
        return None
    tensor = tensor.detach()
    return (tensor.float() if tensor.dtype is torch.bfloat16 else tensor).numpy(force=True)


def operand(value: Any) -> Any:
    """A divisor may be a count, and a target a class. A plain number counts if it is bad."""
    if isinstance(value, (float, np.floating)) and not math.isfinite(value):
        return float(value)
    value = _stored(value)
    is_whole = _is_dense(value) and value.dtype in (torch.int32, torch.int64) and not value.is_meta
    return array(value.double() if is_whole else value)


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2]


class Elements(private.TorchDispatchMode):  # type: ignore[misc]
    """Taints belong to storages, so that views and writes in place need no care."""

    def __init__(self, forward_limit: Any, backward_limit: Any) -> None:
        super().__init__()
        self.tracker = Tracker()
        self.call = Where((), "")
        """The script's call that is being run again."""
        self._limits = forward_limit, backward_limit
        self._taints: dict[int, Taint] = {}
        self._references: list[Any] = []  # These keep a key from being used again.
        self._own: set[int] = set()
        self._numbers: list[int] = []
        self._forward: list[Where] = []
        self._overwritten: list[tuple[Any, Any]] = []

    def admit(self, tensor: Any, holder: Any, where: Where, *, is_filled: bool = False) -> None:
        """Look at a tensor that the replay did not make."""
        tensor = _stored(tensor)
        if not is_floating(tensor):
            return
        key = private.storage_key(tensor)
        if key in self._own or (key in self._taints and self._is_explained(tensor)):
            return
        if is_bad(tensor):
            values, dtype = array(tensor), dtype_name(tensor)
            self._set(tensor, self.tracker.enter(values, dtype, where, holder, is_filled=is_filled))

    def blame(self, tensors: list[Any]) -> Origin | None:
        return self.tracker.blame((array(it), self._get(it)) for it in map(_stored, tensors))

    def restore(self) -> None:
        """Undo what the replay wrote into the script's own tensors."""
        for tensor, before in reversed(self._overwritten):
            tensor.data.copy_(before)

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if "c10d" in operator.namespace:
            raise CannotReplay("the step talks to other ranks, and cannot be run again alone")
        leaves, structure = private.tree_flatten((args, kwargs))
        if any(
            _is_dense(it) and _is_freed(it) and not private.is_symbolic_zero(it) for it in leaves
        ):
            raise CannotReplay("the weights are sharded, and their memory has been freed")
        where = self._where(private.operator_name(operator), leaves)
        for each in leaves:
            self.admit(each, each, where)
        written = private.written_by(operator, args, kwargs)
        before = {id(each): each.clone() for each in written}
        self._overwritten += [
            (each, before[id(each)])
            for each in written
            if is_floating(each) is False or private.storage_key(each) not in self._own
        ]
        taints = [self._get(_stored(each)) for each in leaves]
        result = operator(*args, **kwargs)
        if operator.is_view:
            return result

        def outputs(result: Any, written: list[Any]) -> list[Any]:
            return list(map(_stored, tensors_in(written if result is None else result)))

        made = outputs(result, written)
        old = [before.get(id(each), each) for each in leaves]
        for each in made:
            if is_floating(each) and id(each) not in before:
                self._own.add(private.storage_key(each))
                self._references.append(private.StorageWeakRef(each.untyped_storage()))
        if not any(is_floating(each) and is_bad(each) for each in made):
            return result

        def rerun(arrays: Arrays) -> Arrays:
            given = [each.clone() if isinstance(each, torch.Tensor) else each for each in old]
            for tensor, values in zip(given, arrays):
                if values is not None:
                    _fill(_stored(tensor), values)
            new_args, new_kwargs = private.tree_unflatten(given, structure)
            with torch.random.fork_rng(devices=[]):
                again = operator(*new_args, **new_kwargs)
            changed = private.written_by(operator, new_args, new_kwargs)
            return [array(each) for each in outputs(again, changed)]

        found = self.tracker.follow(
            where,
            [array(_stored(each)) for each in old],
            taints,
            [array(each) for each in made],
            [dtype_name(each) for each in made],
            rerun,
            writes_infinity=any(isinstance(each, float) and math.isinf(each) for each in leaves),
        )
        for tensor, taint in zip(made, found):
            self._set(tensor, taint)
        return result

    def _where(self, name: str, leaves: list[Any]) -> Where:
        node = private.running_node()
        inner = here(until=self._limits[node is not None])
        if node is None:
            where = self._in_forward(inner, name, leaves)
        else:
            index = bisect_right(self._numbers, private.node_number(node)) - 1
            forward = self._forward[index] if index >= 0 else self.call
            where = forward._replace(of_derivative=True)
            if site(inner):  # The backward pass of a custom function.
                where = Where(inner + forward.stack, name)
        # Autograd has made the node of this operator before the operator runs.
        number = private.last_node_number() - 1
        if not self._numbers or number > self._numbers[-1]:
            self._numbers.append(number)
            self._forward.append(where)
        return where

    def _in_forward(self, inner: Stack, name: str, leaves: list[Any]) -> Where:
        if self.call.operands is not None:
            return self.call
        tensors = [each.detach() for each in leaves if _is_dense(each)]
        return Where(inner + self.call.stack, name.strip("_"), lambda: list(map(operand, tensors)))

    def _is_explained(self, tensor: Any) -> bool:
        taint: Any = self._get(tensor)
        return isinstance(taint, int) or bool((taint[~np.isfinite(array(tensor))] >= 0).all())

    def _get(self, tensor: Any) -> Taint:
        taint = self._taints.get(private.storage_key(tensor)) if is_floating(tensor) else None
        if taint is None or isinstance(taint, int):
            return taint
        if len(taint) != _capacity(tensor):  # It is viewed as another type.
            return int(taint.max())
        return _view(taint, tensor).copy()

    def _set(self, tensor: Any, taint: Taint) -> None:
        if taint is None:
            return
        key, capacity = private.storage_key(tensor), _capacity(tensor)
        self._references.append(private.StorageWeakRef(tensor.untyped_storage()))
        if isinstance(taint, int) and tensor.numel() >= capacity:
            self._taints[key] = taint
            return
        whole = self._taints.get(key)
        if not isinstance(whole, np.ndarray) or len(whole) != capacity:
            whole = np.full(capacity, whole if isinstance(whole, int) else -1, np.int32)
        _view(whole, tensor)[...] = taint
        self._taints[key] = whole


def _fill(tensor: Any, values: Any) -> None:
    tensor.copy_(torch.from_numpy(np.array(values)))


def _capacity(tensor: Any) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.element_size())


def _view(whole: Any, tensor: Any) -> Any:
    strides = [each * whole.itemsize for each in tensor.stride()]
    return np.lib.stride_tricks.as_strided(whole[tensor.storage_offset() :], tensor.shape, strides)
