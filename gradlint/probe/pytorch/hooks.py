"""The places where PyTorch is patched. Without a watcher, each passes its call straight on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.optim import optimizer as optimizers

from ..watching import active, watchers
from . import private
from .private import is_compiling

Function = Callable[..., Any]


def install() -> None:
    private.replace_run_backward(run_backward)
    private.wrap_loader_worker(_unwatched)
    _patch(private.LoaderIterator, "__next__", _labelling_batches)
    _patch(torch.optim.Optimizer, "__init__", _noting_optimizer)
    _patch(torch.optim.Optimizer, "zero_grad", _unrecorded)
    _patch(nn.Module, "zero_grad", _unrecorded)
    _patch(nn.Module, "__setstate__", _registering_copy)
    _patch(torch.amp.GradScaler, "scale", _noting_scaler)
    _patch(torch, "compile", _compiling)
    _patch(torch.jit.ScriptFunction, "__call__", partial(_opaque, "script"))
    _patch(torch._C.ScriptMethod, "__call__", partial(_opaque, "script"))
    _patch(torch, "vmap", _transforming)
    for name in ("vmap", "grad", "grad_and_value", "jacrev", "jacfwd", "hessian"):
        _patch(torch.func, name, _transforming)
    torch.autograd.Function.apply = classmethod(_applying(torch.autograd.Function.apply.__func__))
    for layer in (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder):
        layer.__call__ = _with_fast_path
    optimizers.register_optimizer_step_pre_hook(_before_step)
    optimizers.register_optimizer_step_post_hook(_after_step)
    modules.register_module_parameter_registration_hook(_registering)
    modules.register_module_module_registration_hook(lambda module, *_: _registering(module))


def _patch(owner: Any, name: str, wrap: Callable[[Function], Function]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(wrap(original)))


def _watcher() -> Any:
    if is_compiling():
        return None
    watcher = active("torch")
    return None if watcher is None or watcher.is_replaying else watcher


def run_backward(
    roots: Any, seeds: Any, retain: Any, create: Any, inputs: Any, *rest: Any, **named: Any
) -> Any:
    watcher = watchers.get("torch")
    accumulates = named.get("accumulate_grad")
    is_nested = private.is_in_backward()
    if watcher is not None and watcher.is_replaying and not is_nested:
        watcher.in_replay(roots, is_final=bool(accumulates or not create))
    results = private.run_backward(roots, seeds, retain, create, inputs, *rest, **named)
    # A gradient that is differentiated in turn is a value like any other.
    if (watcher := _watcher()) and (accumulates or not create) and not is_nested:  # noqa: SIM102
        if private.is_plain() and not any(map(private.is_batched, seeds)):
            with watcher.session:
                found = None if accumulates else results
                watcher.differentiated(roots, seeds, inputs, found, is_retained=retain)
    return results


def _before_step(optimizer: Any, args: Any, kwargs: Any) -> Any:
    if watcher := _watcher():
        with watcher.session:
            if callable(kwargs.get("closure")):
                return args, {
                    **kwargs,
                    "closure": watcher.before_step(optimizer, kwargs["closure"]),
                }
            if len(args) > 1 and callable(args[1]):
                return (args[0], watcher.before_step(optimizer, args[1]), *args[2:]), kwargs
            watcher.before_step(optimizer, None)
    return None


def _after_step(optimizer: Any, args: Any, kwargs: Any) -> None:
    if watcher := _watcher():
        with watcher.session:
            watcher.after_step(optimizer)


def _registering(module: Any, name: str | None = None, parameter: Any = None) -> None:
    if watcher := _watcher():
        with watcher.session:
            watcher.parameters.registered(module, name, parameter)


def _registering_copy(set_state: Function) -> Function:
    """A copied or unpickled layer registers nothing."""

    def registering(module: Any, state: Any) -> None:
        set_state(module, state)
        for name in (None, *state.get("_parameters", ())):
            _registering(module, name)

    return registering


def _noting_optimizer(init: Function) -> Function:
    def noting(optimizer: Any, *args: Any, **kwargs: Any) -> None:
        init(optimizer, *args, **kwargs)
        if watcher := _watcher():
            with watcher.session:
                watcher.parameters.add_optimizer(optimizer)

    return noting


def _unrecorded(function: Function) -> Function:
    """The mode would be called for each parameter, and learn nothing."""

    def unrecorded(*args: Any, **kwargs: Any) -> Any:
        if watcher := _watcher():
            with watcher.aside():
                return function(*args, **kwargs)
        return function(*args, **kwargs)

    return unrecorded


def _noting_scaler(scale: Function) -> Function:
    def noting(scaler: Any, outputs: Any) -> Any:
        if scaler.is_enabled() and (watcher := _watcher()):
            watcher.scales_loss = True
        return scale(scaler, outputs)

    return noting


def _labelling_batches(take: Function) -> Function:
    def labelling(iterator: Any) -> Any:
        batch = take(iterator)
        if watcher := _watcher():
            with watcher.session:
                watcher.batch_loaded(batch, private.batches_taken(iterator) - 1)
        return batch

    return labelling


def _unwatched(work: Function) -> Function:
    @wraps(work)
    def unwatched(*args: Any, **kwargs: Any) -> Any:
        if watcher := watchers.pop("torch", None):
            watcher.close()
        return work(*args, **kwargs)

    return unwatched


def _opaque(name: str, function: Function, again: Function | None = None) -> Function:
    def opaque(*args: Any, **kwargs: Any) -> Any:
        watcher = None if is_compiling() else active("torch")
        if watcher is None:
            return function(*args, **kwargs)
        if watcher.is_replaying:
            return (again or function)(*args, **kwargs)
        return watcher.run_opaque(name, function, again or function, args, kwargs)

    return opaque


def _applying(apply: Function) -> Function:
    @wraps(apply)
    def applying(function: Any, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return apply(function, *args, **kwargs)
        again = private.replayable_apply(function)
        return _opaque(function.__name__, partial(apply, function), again)(*args, **kwargs)

    return applying


def _transforming(transform: Function) -> Function:
    def transforming(function: Any, *args: Any, **kwargs: Any) -> Any:
        transformed = transform(function, *args, **kwargs)
        if is_compiling():
            return transformed
        return wraps(transformed)(_opaque(transform.__name__, transformed))

    return transforming


def _compiling(compile: Function) -> Function:
    def compiling(model: Any = None, **options: Any) -> Any:
        # Without a model it returns a decorator, which comes back here.
        compiled = compile(model, **options)
        if model is None or compiled is model or isinstance(model, type):
            return compiled
        private.replace_run_backward(torch.compiler.disable(run_backward))
        if isinstance(compiled, nn.Module):
            compiled.forward = wraps(compiled.forward)(_opaque("compile", compiled.forward, model))
            return compiled
        return wraps(compiled)(_opaque("compile", compiled, model))

    return compiling


def _with_fast_path(layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Out of training these layers take a faster way, with other bits, unless there is a mode."""
    if layer.training or is_compiling():
        return nn.Module.__call__(layer, *args, **kwargs)
    return _opaque("attention", partial(nn.Module.__call__, layer))(*args, **kwargs)
