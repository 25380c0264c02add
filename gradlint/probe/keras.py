"""Keras optimizers and variables. The rest of `fit` is seen through its backend."""

from __future__ import annotations

from functools import wraps
from typing import Any

from keras.src.backend import Variable
from keras.src.optimizers.base_optimizer import BaseOptimizer

from .stacks import here
from .untrained import made_by_keras
from .watching import active, watchers

_apply = BaseOptimizer.apply
_init = BaseOptimizer.__init__
_init_variable = Variable.__init__
_MOST_VARIABLES = 10_000


def _watcher() -> Any:
    """Under JAX an update is part of the compiled step."""
    from keras.src.backend.config import backend

    return active(backend()) if backend() != "jax" else None


@wraps(_init)
def _watched_init(optimizer: Any, *args: Any, **kwargs: Any) -> None:
    _init(optimizer, *args, **kwargs)
    if watcher := _watcher():
        with watcher.session:
            scales_loss = any(it.__name__ == "LossScaleOptimizer" for it in type(optimizer).__mro__)
            watcher.keras_optimizer_made(optimizer, scales_loss=scales_loss)


@wraps(_init_variable)
def _watched_init_variable(variable: Any, *args: Any, **kwargs: Any) -> None:
    _init_variable(variable, *args, **kwargs)
    if watchers and len(made_by_keras) < _MOST_VARIABLES:
        made_by_keras[variable.path] = here()


@wraps(_apply)
def _watched_apply(optimizer: Any, grads: Any, trainable_variables: Any = None) -> Any:
    watcher = _watcher()
    if watcher is None:
        return _apply(optimizer, grads, trainable_variables)
    given = None if trainable_variables is None else list(trainable_variables)
    variables = given or getattr(optimizer, "_trainable_variables", [])
    with watcher.keras_update(optimizer, grads, variables):
        return _apply(optimizer, grads, given)


# AutoGraph would rewrite these as it does the user's code.
for _each in (_watched_apply, _watched_init, _watched_init_variable):
    vars(_each)["autograph_info__"] = None
Variable.__init__ = _watched_init_variable
BaseOptimizer.apply = _watched_apply
BaseOptimizer.__init__ = _watched_init
