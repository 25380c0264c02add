"""All that the probe uses of PyTorch beyond its documented API."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_flatten, tree_unflatten
from torch.utils.data import _utils, dataloader

__all__ = ["StorageWeakRef", "TorchDispatchMode", "tree_flatten", "tree_unflatten"]

run_backward = torch.autograd._engine_run_backward
"""Both `backward` and `grad` end here: roots, seeds, retain_graph, create_graph, inputs."""
LoaderIterator = dataloader._BaseDataLoaderIter
is_compiling = torch.compiler.is_dynamo_compiling
unobserved = _disable_current_modes
norms = torch._foreach_norm
is_any_autocast_enabled = torch._C._is_any_autocast_enabled
running_node = torch._C._current_autograd_node
last_node_number = torch._C._autograd._get_sequence_nr
_mode_count = torch._C._len_torch_function_stack
_mode_at = torch._C._get_function_stack_at
_pop_mode = torch._C._pop_torch_function_stack
_push_mode = torch._C._push_on_torch_function_stack
_in_transform = torch._C._are_functorch_transforms_active
_dispatch_mode_count = torch._C._len_torch_dispatch_stack
_is_tracing = torch._C._is_tracing


def replace_run_backward(function: Callable[..., Any]) -> None:
    torch.autograd._engine_run_backward = function


def wrap_loader_worker(wrap: Callable[[Any], Any]) -> None:
    _utils.worker._worker_loop = wrap(_utils.worker._worker_loop)


def batches_taken(iterator: Any) -> int:
    return int(iterator._num_yielded)


def is_plain() -> bool:
    """Whether tensors hold real values, and operations are neither traced nor transformed."""
    return not (_in_transform() or _dispatch_mode_count() or _is_tracing())


def is_batched(seed: Any) -> bool:
    """Whether it is one of `is_grads_batched`, with which a Jacobian is taken."""
    return seed is not None and torch._C._functorch.is_legacy_batchedtensor(seed)


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def has_mode(mode: Any) -> bool:
    return mode in map(_mode_at, range(_mode_count()))


def add_mode(mode: Any) -> None:
    """Put a mode under the script's own, so that each `with` of theirs pops its own mode."""
    if not _mode_count():
        _push_mode(mode)
        return
    others = [_pop_mode() for _ in range(_mode_count())]
    # `set_default_device` insists on the bottom.
    bottom = [each for each in others[-1:] if each is _default_device_mode()]
    for each in (*bottom, mode, *reversed(others[: len(others) - len(bottom)])):
        _push_mode(each)


def remove_mode(mode: Any) -> bool:
    count = _mode_count()
    if not count:
        return False
    if _mode_at(count - 1) is mode:
        _pop_mode()
        return True
    modes = [_pop_mode() for _ in range(count)]
    for each in reversed(modes):
        if each is not mode:
            _push_mode(each)
    return mode in modes


def _default_device_mode() -> Any:
    return getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None)


@contextmanager
def uncompiled() -> Iterator[None]:
    """Keep Dynamo from compiling the frames that start here."""
    before = torch._C._dynamo.eval_frame.set_eval_frame(None)
    try:
        yield
    finally:
        torch._C._dynamo.eval_frame.set_eval_frame(before)


def node_number(node: Any) -> int:
    return int(node._sequence_nr())


def is_symbolic_zero(tensor: Any) -> bool:
    return bool(tensor._is_zerotensor())


def storage_key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def written_by(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """Return the tensors that an ATen operator changes."""
    schema = operator._schema
    given = {**dict(zip((each.name for each in schema.arguments), args)), **kwargs}
    names = [each.name for each in schema.arguments if each.alias_info and each.alias_info.is_write]
    names += ["running_mean", "running_var"]  # The schemas of batch norm do not say so.
    found = tree_flatten([given.get(name) for name in names])[0]
    return [each for each in found if isinstance(each, torch.Tensor)]


def operator_name(operator: Any) -> str:
    return str(operator._schema.name.partition("::")[2])


def replayable_apply(function: Any) -> Callable[..., Any] | None:
    """Return what an autograd function of PyTorch's own amounts to, if it cannot be run again."""
    if (
        function.__module__ == "torch.utils.checkpoint"
        and function.__name__ == "CheckpointFunction"
    ):
        return lambda segment, _keeps_random_state, *args: segment(*args)
    if function.__name__ == "_DDPSink":
        return lambda _module, *outputs: outputs
    return None
