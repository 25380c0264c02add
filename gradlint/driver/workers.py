"""Spreads tasks over processes.

The standard pools cannot say which task killed a worker, and do not keep neighbours together.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import chdir, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from gradlint.collector import collect_seldom
from gradlint.driver.checker import Checker
from gradlint.driver.tasks import Mode, Result, Task
from gradlint.source.stack import with_deep_stack

_BATCH = 16
_MOST_ON_WINDOWS = 61  # It cannot wait for more pipes at once.
# Forking saves each worker its imports, but is safe only on Linux.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def run_in_workers(
    tasks: Sequence[Task], mode: Mode, unsaved: Sequence[Task], jobs: int
) -> Iterator[tuple[int, Result]]:
    """Yield the index and the result of each task, as they are done."""
    if sys.platform == "win32":
        jobs = min(jobs, _MOST_ON_WINDOWS)
    # Neighbours import the same modules, which each worker parses once. So each gets one stretch.
    bounds = [len(tasks) * number // jobs for number in range(jobs + 1)]
    shares = [deque(range(bounds[number], bounds[number + 1])) for number in range(jobs)]
    workers: list[_Worker] = []
    gc.freeze()  # Collecting in a child would copy every page that it shares with the parent.
    try:
        workers.extend(_Worker(share, mode, unsaved) for share in shares)
        while True:
            for worker in workers:
                if not worker.sent:
                    _refill(worker.share, shares)
                    worker.send_batch(tasks)
            busy = {worker.connection: worker for worker in workers if worker.sent}
            if not busy:
                return
            ready = wait(list(busy))
            for pipe, worker in busy.items():
                yield from worker.receive(tasks) if pipe in ready else ()
    finally:
        for worker in workers:
            worker.stop()


def _refill(share: deque[int], shares: list[deque[int]]) -> None:
    """Give an empty share the far half of the longest one."""
    if not share:
        longest = max(shares, key=len)
        share.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])


class _Worker:
    def __init__(self, share: deque[int], mode: Mode, unsaved: Sequence[Task]) -> None:
        self.share = share
        self.sent: list[int] = []
        self._suspects = 0
        """How many tasks to send one by one, to learn which of a batch kills the process."""
        self._arguments = (mode, unsaved)
        self._start()

    def _start(self) -> None:
        self.connection, far_end = multiprocessing.Pipe()
        arguments = (far_end, self.connection, Path.cwd(), *self._arguments)
        context: Any = multiprocessing.get_context(START_METHOD)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        # A spawned Python imports first from the folder that it starts in. In the user's, a
        # `signal.py` would be run in place of the standard one.
        with chdir(sysconfig.get_path("stdlib")) if START_METHOD == "spawn" else nullcontext():
            self._process.start()
        far_end.close()

    def send_batch(self, tasks: Sequence[Task]) -> None:
        size = min(1 if self._suspects else _BATCH, (len(self.share) + 3) // 4)
        self._suspects = max(self._suspects - 1, 0)
        self.sent = [self.share.popleft() for _ in range(size)]
        if self.sent:
            with suppress(OSError):  # It is dead, which `receive` finds out.
                self.connection.send([tasks[index] for index in self.sent])

    def receive(self, tasks: Sequence[Task]) -> list[tuple[int, Result]]:
        sent, self.sent = self.sent, []
        try:
            return list(zip(sent, self.connection.recv(), strict=True))
        except (EOFError, OSError):
            self.stop()
        cause = _cause_of_death(self._process.exitcode or 0)
        self._start()
        if len(sent) > 1:
            self.share.extendleft(reversed(sent))
            self._suspects = len(sent)
            return []
        name = tasks[sent[0]].filename
        return [(sent[0], Result(error=f"the process that checked {name} {cause}."))]

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()


def _cause_of_death(exit_code: int) -> str:
    if exit_code < 0:
        return f"was ended by a signal: {signal.strsignal(-exit_code)}"
    return f"exited with status {exit_code}"


def _serve(
    pipe: Connection, parents_end: Connection, folder: Path, mode: Mode, unsaved: Sequence[Task]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops the workers.
    if Path.cwd() != folder:
        os.chdir(folder)
    collect_seldom()  # A spawned process does not inherit this.
    parents_end.close()  # Or a killed parent would leave this process waiting.
    # Once for all files: a new thread for each would cost as much as parsing it.
    with_deep_stack(lambda: _answer(pipe, Checker(mode, unsaved)))


def _answer(pipe: Connection, checker: Checker) -> None:
    with suppress(EOFError, OSError):
        while True:
            pipe.send([checker(task) for task in pipe.recv()])
