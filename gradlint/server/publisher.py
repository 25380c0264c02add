"""Decides when each open document is analysed, and publishes its diagnostics."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Sequence

from lsprotocol import converters, types
from pygls.lsp.server import LanguageServer

from gradlint.driver.own_findings import UNREADABLE_SOURCE
from gradlint.report.json import JsonObject
from gradlint.server.documents import Documents, local_path
from gradlint.server.messages import Diagnose, Diagnosis, Document, Failure, names_of
from gradlint.server.new_callers import mentioned_on_disk
from gradlint.server.stamps import take_stamps
from gradlint.server.worker import Worker

_POLL_SECONDS = 1.0
_CONVERTER = converters.get_converter()


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents, worker: Worker) -> None:
        self._server = server
        self._documents = documents
        self._worker = worker
        self._debouncing: dict[str, asyncio.TimerHandle] = {}
        self._due: list[str] = []
        self._running: str | None = None
        self._has_work = asyncio.Event()
        self._latest: dict[str, Diagnosis] = {}
        self._failed: dict[str, Document] = {}
        self._with_problems: set[str] = set()
        """The buffers in which the editor shows something of ours."""
        self._tasks = [asyncio.create_task(job) for job in (self._work(), self._poll_disk())]

    def changed(self, uri: str, delay_seconds: float = 0) -> None:
        """Refresh a document that was opened, edited or closed, and those that depend on it."""
        if timer := self._debouncing.pop(uri, None):
            timer.cancel()
        if delay_seconds:
            loop = asyncio.get_running_loop()
            self._debouncing[uri] = loop.call_later(delay_seconds, self.changed, uri)
        else:
            # The document under the user's hands goes first.
            self._due.insert(0, uri)
            self._enqueue(self._dependents(uri))

    def saved(self, uri: str) -> None:
        """Refresh what reads a saved file, which may hold settings, and retry what failed."""
        self._enqueue([*self._dependents(uri), *self._failed])

    def has_failed(self, document: Document) -> bool:
        return self._failed.get(document.uri) == document

    def refresh_all(self) -> None:
        self._enqueue(self._documents.snapshot())

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def clear(self, buffer_uri: str) -> None:
        self._publish(buffer_uri, None, [])

    def _enqueue(self, uris: Iterable[str]) -> None:
        self._due = list(dict.fromkeys([*self._due, *uris]))
        self._has_work.set()

    def _dependents(self, uri: str) -> list[str]:
        names = names_of(local_path(uri))
        text = self._documents.text_of(uri)
        readers = [
            other
            for other, last in self._latest.items()
            if not names.isdisjoint(last.inputs)
            or (other != uri and last.sought and any(last.sought.is_in(it, text) for it in names))
        ]
        # What a failed analysis read is not known, but a file that fails may be why others do.
        return [*readers, *(self._failed if uri in self._failed else ())]

    async def _work(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._due:
                self._running = self._due.pop(0)
                try:
                    await self._refresh(self._running)
                except Exception as error:  # This loop must outlive any one document.
                    self._show(f"internal error ({type(error).__name__}: {error})")
            self._running = None

    async def _poll_disk(self) -> None:
        """Notice changed settings and imports, as many editors do not watch files for a server."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            latest = dict(self._latest)
            paths = {path for last in latest.values() for path in last.inputs}
            now = (await asyncio.to_thread(take_stamps, paths)).items()
            self._enqueue(
                uri
                for uri, last in latest.items()
                if uri != self._running
                and self._latest.get(uri) is last
                and not last.inputs.items() <= now
            )
            await self._poll_for_callers()

    async def _poll_for_callers(self) -> None:
        latest, now_ns = dict(self._latest), time.time_ns()
        searches = {uri: last.sought for uri, last in latest.items() if last.sought}
        self._enqueue(await asyncio.to_thread(list, mentioned_on_disk(searches)))
        for uri, sought in searches.items():
            if self._latest.get(uri) is latest[uri]:
                self._latest[uri] = latest[uri]._replace(sought=sought._replace(since_ns=now_ns))

    async def _refresh(self, uri: str) -> None:
        snapshot = self._documents.snapshot()
        self._clear_all_but(snapshot.values())
        if uri not in snapshot:
            self._latest.pop(uri, None)
            self._failed.pop(uri, None)
            return
        answer = await self._worker.ask(Diagnose(uri), snapshot)
        current = self._documents.snapshot()
        if current.get(uri) != snapshot[uri]:
            return  # Edited or closed meanwhile, which has scheduled it again.
        if isinstance(answer, Failure):
            self._failed[uri] = snapshot[uri]
            answer = Diagnosis(_not_checked(snapshot[uri], f"{answer.reason}."), inputs={})
        else:
            self._failed.pop(uri, None)
        assert isinstance(answer, Diagnosis)
        self._record(snapshot[uri], answer)
        # An import that was edited meanwhile could not yet know that this document reads it.
        edited = [each for each in {*current, *snapshot} if current.get(each) != snapshot.get(each)]
        if any(uri in self._dependents(each) for each in edited):
            self._enqueue([uri])

    def _clear_all_but(self, documents: Iterable[Document]) -> None:
        """Take the problems from each cell that has gone, or holds no Python any more."""
        checked = {it.uri for document in documents for it in document.buffers if it.is_python}
        for uri in self._with_problems - checked:
            self.clear(uri)

    def _record(self, document: Document, diagnosis: Diagnosis) -> None:
        known_problems = {last.problem for last in self._latest.values()}
        if diagnosis.problem and diagnosis.problem not in known_problems:
            self._show(diagnosis.problem)
        self._latest[document.uri] = diagnosis
        found = diagnosis.diagnostics
        if diagnosis.problem:  # A message fades, and the file would then look clean.
            found = _not_checked(document, diagnosis.problem)
        for buffer in document.buffers:
            if buffer.is_python:
                self._publish(buffer.uri, buffer.version, found.get(buffer.uri, []))

    def _publish(self, uri: str, version: int | None, diagnostics: Sequence[JsonObject]) -> None:
        (self._with_problems.add if diagnostics else self._with_problems.discard)(uri)
        typed = [_CONVERTER.structure(diagnostic, types.Diagnostic) for diagnostic in diagnostics]
        params = types.PublishDiagnosticsParams(uri=uri, diagnostics=typed, version=version)
        self._server.text_document_publish_diagnostics(params)

    def _show(self, problem: str) -> None:
        message = types.ShowMessageParams(types.MessageType.Error, f"gradlint: {problem}")
        self._server.window_show_message(message)


def _not_checked(document: Document, reason: str) -> dict[str, list[JsonObject]]:
    top = {"line": 0, "character": 0}
    diagnostic: JsonObject = {
        "range": {"start": top, "end": top},
        "severity": types.DiagnosticSeverity.Error,
        "code": UNREADABLE_SOURCE,
        "source": "gradlint",
        "message": f"This file was not checked: {reason}",
    }
    return {document.first_code_uri: [diagnostic]}
