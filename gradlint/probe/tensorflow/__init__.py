"""The probe for TensorFlow.

Eager operations are recorded as they run, and looked into only if a tape returns something bad.
A `tf.function` is checked by its variables and outputs, and a bad call is run again eagerly.
"""

from __future__ import annotations

from ..session import Session
from . import hooks
from .watcher import Watcher

hooks.install()


def watch(session: Session) -> Watcher:
    return Watcher(session)
