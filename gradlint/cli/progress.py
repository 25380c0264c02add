"""A progress bar that appears only when a run in a terminal turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from gradlint.cli.terminal import is_interactive
from gradlint.driver.run import Progress

if TYPE_CHECKING:
    import rich.progress

_DELAY = 0.5
_INTERVAL = 0.1


@contextmanager
def progress_bar(*, quiet: bool) -> Iterator[Progress | None]:
    if quiet or not is_interactive(sys.stderr):
        yield None
        return
    bar: rich.progress.Progress | None = None
    due = time.monotonic() + _DELAY

    def update(done: int, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due or done == total:
            return
        if bar is None:
            bar = stack.enter_context(_new_bar())
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
        due = time.monotonic() + _INTERVAL

    with ExitStack() as stack:
        yield update


def _new_bar() -> rich.progress.Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        "Checking",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # Its thread could hold a lock while a worker is forked.
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    return bar
