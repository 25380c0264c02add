"""What the server does for each notification and request of a connected editor."""

from __future__ import annotations

from functools import partial

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gradlint.server.documents import Documents
from gradlint.server.messages import Client, CodeActions, Command, Failure, Hover, Refusal, Span
from gradlint.server.options import Options
from gradlint.server.publisher import Publisher
from gradlint.server.worker import Worker
from gradlint.server.workspace import SECTION, Workspace


class Session:
    def __init__(self, server: LanguageServer, client: Client, options: Options) -> None:
        self._server = server
        self._encoding = client.encoding
        self._options = options
        self._debounce_seconds = options.debounce_seconds
        self._documents = Documents()
        warn = partial(self._show, types.MessageType.Warning)
        self._workspace = Workspace(server, options, warn, partial(self.refresh_all, None))
        self._worker = Worker(client, self._workspace, options.timeout_seconds)
        self._publisher = Publisher(server, self._documents, self._worker)

    def stop(self) -> None:
        self._workspace.stop()
        self._publisher.stop()
        self._worker.stop()

    def greet(self, _: types.InitializedParams) -> None:
        for problem in self._options.problems:
            self._show(types.MessageType.Warning, problem)
        self._workspace.ask_editor()

    def configure(self, params: types.DidChangeConfigurationParams) -> None:
        # Editors also send the settings of other servers, or null.
        if isinstance(params.settings, dict) and SECTION in params.settings:
            self._workspace.take(params.settings[SECTION])
        self.reconsider_folders(params)

    def reconsider_folders(self, _: object) -> None:
        self._workspace.ask_editor()
        self._publisher.refresh_all()

    def refresh_all(self, _: object) -> None:
        self._publisher.refresh_all()

    def open_file(self, params: types.DidOpenTextDocumentParams) -> None:
        self._documents.open(params.text_document)
        self._publisher.changed(params.text_document.uri)

    def edit_file(self, params: types.DidChangeTextDocumentParams) -> None:
        self._documents.edit(params.text_document, params.content_changes, self._encoding)
        document = self._documents.owner(params.text_document.uri)
        self._publisher.changed(document, self._debounce_seconds)

    def save_file(self, params: types.DidSaveTextDocumentParams) -> None:
        self._publisher.saved(params.text_document.uri)

    def close_file(self, params: types.DidCloseTextDocumentParams) -> None:
        self._close_buffer(params.text_document.uri)
        self._publisher.changed(params.text_document.uri)

    def open_notebook(self, params: types.DidOpenNotebookDocumentParams) -> None:
        for cell in params.cell_text_documents:
            self._documents.open(cell)
        self._documents.arrange(params.notebook_document.uri, params.notebook_document.cells)
        self._publisher.changed(params.notebook_document.uri)

    def edit_notebook(self, params: types.DidChangeNotebookDocumentParams) -> None:
        uri, cells = params.notebook_document.uri, params.change.cells
        if cells is None:
            return
        before = self._documents.snapshot().get(uri)
        if cells.structure:
            for closed in cells.structure.did_close or ():
                self._close_buffer(closed.uri)
            for opened in cells.structure.did_open or ():
                self._documents.open(opened)
        notebook = self._server.workspace.get_notebook_document(notebook_uri=uri)
        self._documents.arrange(uri, notebook.cells if notebook else ())
        for content in cells.text_content or ():
            self._documents.edit(content.document, content.changes, self._encoding)
        # Running a cell changes only its metadata.
        if cells.structure or self._documents.snapshot().get(uri) != before:
            self._publisher.changed(uri, self._debounce_seconds)

    def save_notebook(self, params: types.DidSaveNotebookDocumentParams) -> None:
        self._publisher.saved(params.notebook_document.uri)

    def close_notebook(self, params: types.DidCloseNotebookDocumentParams) -> None:
        for cell in params.cell_text_documents:
            self._close_buffer(cell.uri)
        self._documents.close(params.notebook_document.uri)
        self._publisher.changed(params.notebook_document.uri)

    async def hover(self, params: types.HoverParams) -> object:
        uri, at = params.text_document.uri, params.position
        return await self._ask(Hover(self._documents.owner(uri), uri, at.line, at.character))

    async def code_actions(self, params: types.CodeActionParams) -> object:
        uri, context = params.text_document.uri, params.context
        only = [getattr(kind, "value", kind) for kind in context.only or ()] or None
        named = frozenset((each.code, _span(each.range)) for each in context.diagnostics)
        owner = self._documents.owner(uri)
        return await self._ask(CodeActions(owner, uri, _span(params.range), only, named))

    async def command(self, name: str, params: types.TextDocumentPositionParams) -> object:
        """Return the command's text, or tell the user why there is none."""
        uri, at = params.text_document.uri, params.position
        command = Command(name, self._documents.owner(uri), uri, at.line, at.character)
        documents = self._documents.snapshot()
        document = documents.get(command.document)
        if document and any(it.uri == uri and it.is_python for it in document.buffers):
            answer = await self._worker.ask(command, documents)
        else:
            answer = Refusal("This is not an open Python file or cell.")
        if isinstance(answer, Failure | Refusal):
            kind = (
                types.MessageType.Info if isinstance(answer, Refusal) else types.MessageType.Error
            )
            self._show(kind, answer.reason)
            return None
        return answer

    def _show(self, kind: types.MessageType, text: str) -> None:
        self._server.window_show_message(types.ShowMessageParams(kind, f"gradlint: {text}"))

    def _close_buffer(self, uri: str) -> None:
        self._documents.close(uri)
        self._publisher.clear(uri)

    async def _ask(self, question: Hover | CodeActions) -> object:
        documents = self._documents.snapshot()
        document = documents.get(question.document)
        # Editors ask at every move of the cursor, and each crash would cost a new process.
        if document is None or self._publisher.has_failed(document):
            return None
        answer = await self._worker.ask(question, documents)
        if isinstance(answer, Failure):
            message = types.LogMessageParams(types.MessageType.Error, f"gradlint: {answer.reason}")
            self._server.window_log_message(message)
            return None
        return answer


def _span(of: types.Range) -> Span:
    return Span((of.start.line, of.start.character), (of.end.line, of.end.character))
