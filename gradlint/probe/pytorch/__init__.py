"""The probe for PyTorch.

A function mode notes each call, and the gradients are read once after `backward`. If that shows a
NaN, the calls are run again under a dispatch mode, which sees every operator of both passes.
"""

from __future__ import annotations

from ..session import Session
from . import hooks
from .watcher import Watcher

hooks.install()


def watch(session: Session) -> Watcher:
    return Watcher(session)
