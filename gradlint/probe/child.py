"""The probe in a process under `gradlint run`. It writes one file of JSON lines."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .observation import Observation
from .session import Session, Stop
from .watching import Watching

FOLDER = "GRADLINT_RUN_FOLDER"
KEEP_GOING = "GRADLINT_RUN_KEEP_GOING"
_PATIENCE_FOR_RANKS = 20.0


class _Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, kind: str, content: object = None) -> None:
        # A process may outlive the run, and its folder.
        with suppress(OSError), (self._folder / f"{os.getpid()}.jsonl").open("a") as file:
            file.write(json.dumps([kind, content]) + "\n")

    def watched(self) -> None:
        self.write("watched")

    def warned(self, text: str) -> None:
        self.write("warning", text)

    def failed(self, details: str) -> None:
        self.write("fault", details)

    def observed(self, observation: Observation) -> None:
        self.write("observation", asdict(observation))
        is_final = observation.outcome == "harmful" and not observation.untrained
        if is_final and observation.rank is not None and not os.environ.get(KEEP_GOING):
            with suppress(OSError):
                self._await_other_ranks()

    def _await_other_ranks(self) -> None:
        """The launcher kills all ranks when one exits, and another may be the one that knows."""
        (self._folder / f"{os.getpid()}.stopped").touch()
        ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        deadline = time.monotonic() + _PATIENCE_FOR_RANKS
        while len(list(self._folder.glob("*.stopped"))) < ranks and time.monotonic() < deadline:
            time.sleep(0.05)


def start() -> None:
    if FOLDER not in os.environ:
        return
    records = _Records(Path(os.environ[FOLDER]))
    records.write("started")

    def finish() -> None:
        watching.finish(None if sys.flags.inspect else getattr(sys, "last_value", None))
        watching.close()

    def finish_before_the_framework() -> None:
        """Exit handlers run in reverse, and those of a framework take it down."""
        atexit.unregister(finish)
        atexit.register(finish)

    def unless_stopped(raised: Any, show: Any = threading.excepthook) -> None:
        """A thread is silent only about `SystemExit` itself."""
        if not issubclass(raised.exc_type, Stop):
            show(raised)

    threading.excepthook = unless_stopped
    session = Session(records, keep_going=bool(os.environ.get(KEEP_GOING)))
    watching = Watching(session, finish_before_the_framework)
