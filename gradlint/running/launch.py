"""Runs the user's interpreter with the probe in it, and otherwise as the shell would."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gradlint import probe
from gradlint.probe import child
from gradlint.running.account import Account, read_account

_STARTUP = Path(probe.__file__).with_name("startup")
_FORWARDED = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_GRACE_SECONDS = 2.0


def launch(python: str, arguments: Sequence[str], *, keep_going: bool) -> tuple[int, Account]:
    """Return the status of the script, which is negative after a signal, and what was seen."""
    with tempfile.TemporaryDirectory(prefix="gradlint-", ignore_cleanup_errors=True) as folder:
        paths = filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH")))
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            child.FOLDER: folder,
            child.KEEP_GOING: "1" * keep_going,
        }
        script = subprocess.Popen([python, *arguments], env=environment, close_fds=False)
        with _signals_passed_to(script):
            status = script.wait()
        return status, read_account(Path(folder))


@contextmanager
def _signals_passed_to(script: subprocess.Popen[bytes]) -> Iterator[None]:
    def interrupt(number: int, _: object) -> None:
        # Ctrl-C goes to the script too, as does a signal to the whole group. A second one would
        # cut its cleaning up short. So only a script that seems not to have heard is told again.
        if not _is_in_foreground():
            timer = threading.Timer(_GRACE_SECONDS, script.send_signal, [number])
            timer.daemon = True
            timer.start()

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    before = {it: signal.signal(it, lambda it, _: script.send_signal(it)) for it in numbers}
    before[signal.SIGINT] = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    with suppress(OSError), Path(os.ctermid()).open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
