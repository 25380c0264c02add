"""The probe for JAX.

The loss and the gradients get marks as they are traced, and the outputs that depend on those are
checked. If one is bad, the step's jaxpr is interpreted with the same arguments.
"""

from __future__ import annotations

from ..session import Session
from . import hooks
from .watcher import Watcher

hooks.install()


def watch(session: Session) -> Watcher:
    return Watcher(session)
