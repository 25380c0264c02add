"""The server's capabilities, and which part of the session serves each method."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gradlint import __version__
from gradlint.server.messages import FIX_ALL, NOTEBOOK_FIX_ALL, QUICK_FIX
from gradlint.server.options import describe_client, read_options
from gradlint.server.session import Session

_NOTIFICATIONS: dict[str, Callable[[Session, Any], None]] = {
    types.TEXT_DOCUMENT_DID_OPEN: Session.open_file,
    types.TEXT_DOCUMENT_DID_CHANGE: Session.edit_file,
    types.TEXT_DOCUMENT_DID_SAVE: Session.save_file,
    types.TEXT_DOCUMENT_DID_CLOSE: Session.close_file,
    types.NOTEBOOK_DOCUMENT_DID_OPEN: Session.open_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CHANGE: Session.edit_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CLOSE: Session.close_notebook,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: Session.refresh_all,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: Session.refresh_all,
}
_CODE_ACTIONS = types.CodeActionOptions(code_action_kinds=[QUICK_FIX, FIX_ALL, NOTEBOOK_FIX_ALL])
_PYTHON_CELLS = types.NotebookDocumentFilterWithNotebook(
    notebook="*", cells=[types.NotebookCellLanguage(language="python")]
)


class GradlintServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "gradlint",
            __version__,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            notebook_document_sync=types.NotebookDocumentSyncOptions([_PYTHON_CELLS]),
        )
        self._session: Session | None = None
        self._register_features()

    def run(self) -> None:
        # Editors send ranged edits for cells whatever was agreed. `Documents` applies them, so
        # pygls need not complain that its own, unused copy cannot.
        logging.getLogger("pygls.workspace.text_document").disabled = True
        try:
            # pygls closes the stream that it is given, and the caller still has to flush its own.
            self.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        finally:
            if self._session:
                self._session.stop()

    def _register_features(self) -> None:
        # pygls marks each handler with attributes, which a bound method cannot take.
        @self.feature(types.INITIALIZE)
        def initialize(params: types.InitializeParams) -> None:
            options = read_options(params.initialization_options)
            for problem in options.problems:
                message = types.ShowMessageParams(types.MessageType.Warning, f"gradlint: {problem}")
                self.window_show_message(message)
            client = describe_client(params.capabilities, self.workspace)
            self._session = Session(self, client, options)

        @self.feature(types.SHUTDOWN)
        def shutdown(_: None) -> None:
            if self._session:
                self._session.stop()
                self._session = None

        @self.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> object:
            return await self._session.hover(params) if self._session else None

        @self.feature(types.TEXT_DOCUMENT_CODE_ACTION, _CODE_ACTIONS)
        async def code_actions(params: types.CodeActionParams) -> object:
            return await self._session.code_actions(params) if self._session else None

        for method, handler in _NOTIFICATIONS.items():
            self._forward(method, handler)

    def _forward(self, method: str, handler: Callable[[Session, Any], None]) -> None:
        @self.feature(method)
        def notification(ls: GradlintServer, params: object) -> None:
            if ls._session:
                handler(ls._session, params)
