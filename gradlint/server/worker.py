"""The server's handle on the analysing process, which it starts again whenever it dies."""

from __future__ import annotations

import asyncio
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Timer

from gradlint.server.messages import Client, Document, EditorSettings, Failure, Question, Request
from gradlint.server.workspace import Workspace

# -P keeps the working directory, which holds the user's modules, off the import path.
_COMMAND = (sys.executable, "-P", "-m", "gradlint.server.worker_main")


class Worker:
    """Answers one question at a time. Nothing is lost with the process, as it only holds copies."""

    def __init__(self, client: Client, workspace: Workspace, timeout_seconds: float) -> None:
        self._workspace = workspace
        self._client = client
        self._timeout_seconds = timeout_seconds
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._stopped = False
        self._start()

    async def ask(self, question: Question, documents: Mapping[str, Document]) -> object:
        """Return the answer for these open documents, or a `Failure`."""
        editor = await self._workspace.settings_of(documents[question.document].path)
        if self._stopped:
            return Failure("the server is shut down")
        job = self._thread.submit(self._ask, question, documents, editor)
        return await asyncio.wrap_future(job)

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._reap()

    def _start(self) -> None:
        # From the workspace's root, files have the names that they have on the command line.
        root = self._client.root
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=root if root and root.is_dir() else None,
        )
        self._sent: Mapping[str, Document] = {}

    def _ask(
        self, question: Question, documents: Mapping[str, Document], editor: EditorSettings
    ) -> object:
        if self._process.poll() is not None and not self._stopped:
            self._reap()
            self._start()
        timed_out = Event()

        def give_up() -> None:
            timed_out.set()
            self._process.kill()

        watchdog = Timer(self._timeout_seconds, give_up)
        watchdog.start()
        try:
            return self._exchange(Request(self._client, editor, self._changes(documents), question))
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._reap()
            if timed_out.is_set():
                return Failure(f"the analysis took more than {self._timeout_seconds:g} seconds")
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return Failure(f"the analysis crashed ({cause})")
        finally:
            watchdog.cancel()

    def _changes(self, documents: Mapping[str, Document]) -> dict[str, Document | None]:
        sent, self._sent = self._sent, documents
        uris = sent.keys() | documents.keys()
        return {uri: documents.get(uri) for uri in uris if documents.get(uri) != sent.get(uri)}

    def _exchange(self, request: Request) -> object:
        assert self._process.stdin and self._process.stdout
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _reap(self) -> int:
        """Close the pipes, which also ends a process that is still alive, and return its status."""
        for pipe in (self._process.stdin, self._process.stdout):
            assert pipe
            with suppress(OSError):
                pipe.close()
        return self._process.wait()
