"""The weights that Keras does not train under JAX, where no single gradient is seen.

An optimizer's moments are still 0 only if every gradient so far was.
"""

from __future__ import annotations

from functools import wraps
from typing import Any

from keras.src.callbacks.callback_list import CallbackList

from ..untrained import Weight, made_by_keras
from ..watching import active

_MOMENTS = ("_velocities", "_momentums", "momentums")
_end_epoch = CallbackList.on_epoch_end


@wraps(_end_epoch)
def _watched_end_epoch(callbacks: Any, *args: Any, **kwargs: Any) -> Any:
    if watcher := active("jax"):
        with watcher.session, watcher.busy():
            optimizer = getattr(getattr(callbacks, "_model", None), "optimizer", None)
            _audit(watcher, getattr(optimizer, "inner_optimizer", optimizer))
    return _end_epoch(callbacks, *args, **kwargs)


def _audit(watcher: Any, optimizer: Any) -> None:
    moments = next(filter(None, (getattr(optimizer, name, None) for name in _MOMENTS)), ())
    pending = []
    for variable, moment in zip(getattr(optimizer, "_trainable_variables", ()), moments):
        weight = watcher.weights.get(variable.path)
        if getattr(moment, "_value", None) is not None and not (weight and weight.has_slope):
            pending.append((variable, moment.value))
    if not pending or not (updates := int(optimizer.iterations.numpy())):
        return
    watcher.updates = max(watcher.updates, updates)
    for variable, moment in pending:
        watcher.weights[variable.path] = Weight(
            variable.path,
            made_by_keras.get(variable.path, ()),
            has_gradient=True,
            has_slope=bool(moment.any()),
            is_in_optimizer=True,
            is_applied=True,
            is_excused=not variable.trainable,
        )


CallbackList.on_epoch_end = _watched_end_epoch
