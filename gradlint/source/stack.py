"""Room to recurse over the deepest syntax tree that the limits admit."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from gradlint.source.limits import MAX_DEPTH, MEBIBYTE

T = TypeVar("T")

_STACK_SIZE = 255 * MEBIBYTE  # Reserved, not used. Windows allows just under 256 MiB.
_RECURSION_LIMIT = 25 * MAX_DEPTH
_SIGNAL_SECONDS = 0.1


class _DeepThread(threading.Thread):
    """Raises the recursion limit, which all threads share, for as long as any of its kind runs."""

    _lock = threading.Lock()
    _running = 0
    _usual_limit = 0

    def start(self) -> None:
        with self._lock:
            usual_size = threading.stack_size(_STACK_SIZE)
            try:
                super().start()
            finally:
                threading.stack_size(usual_size)

    def run(self) -> None:
        with self._lock:
            if _DeepThread._running == 0:
                _DeepThread._usual_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(_RECURSION_LIMIT)
            _DeepThread._running += 1
        try:
            super().run()
        finally:
            with self._lock:
                _DeepThread._running -= 1
                if _DeepThread._running == 0:
                    sys.setrecursionlimit(_DeepThread._usual_limit)


def with_deep_stack(function: Callable[[], T]) -> T:
    """Call `function` on a large stack, where too much recursion is an error and not a crash."""
    if isinstance(threading.current_thread(), _DeepThread):
        return function()
    results: list[T] = []
    errors: list[BaseException] = []

    def call() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    thread = _DeepThread(target=call, name="gradlint", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # No threads or no address space left. Ordinary code needs neither.
        return function()
    # A Ctrl-C that comes just before a wait is seen only when that wait ends.
    while thread.is_alive():
        thread.join(_SIGNAL_SECONDS)
    if errors:
        raise errors.pop()
    return results[0]
