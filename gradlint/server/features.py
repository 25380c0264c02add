"""The server's capabilities, and which part of the session serves each method."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import psutil
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gradlint import __version__
from gradlint.server.lifecycle import OrderlyProtocol, until_ended, visible_process
from gradlint.server.messages import EXPLAIN, FIX_ALL, NOTEBOOK_FIX_ALL, PROVE, QUICK_FIX, RULE
from gradlint.server.options import describe_client, read_options
from gradlint.server.session import Session

_NOTIFICATIONS: dict[str, Callable[[Session, Any], None]] = {
    types.INITIALIZED: Session.greet,
    types.TEXT_DOCUMENT_DID_OPEN: Session.open_file,
    types.TEXT_DOCUMENT_DID_CHANGE: Session.edit_file,
    types.TEXT_DOCUMENT_DID_SAVE: Session.save_file,
    types.TEXT_DOCUMENT_DID_CLOSE: Session.close_file,
    types.NOTEBOOK_DOCUMENT_DID_OPEN: Session.open_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CHANGE: Session.edit_notebook,
    types.NOTEBOOK_DOCUMENT_DID_SAVE: Session.save_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CLOSE: Session.close_notebook,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: Session.configure,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: Session.reconsider_folders,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: Session.refresh_all,
}
_CODE_ACTIONS = types.CodeActionOptions(code_action_kinds=[QUICK_FIX, FIX_ALL, NOTEBOOK_FIX_ALL])
# Only Python is analysed. All cells are asked for, to number them as reports do.
_CELLS = types.NotebookDocumentFilterWithNotebook(notebook="*")


class GradlintServer(LanguageServer):
    protocol: OrderlyProtocol

    def __init__(self) -> None:
        super().__init__(
            "gradlint",
            __version__,
            protocol_cls=OrderlyProtocol,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            notebook_document_sync=types.NotebookDocumentSyncOptions([_CELLS], save=True),
        )
        self._session: Session | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._register_features()

    def run(self) -> int:
        """Serve one session, and return the exit status."""
        # Editors send ranged edits for cells whatever was agreed. `Documents` applies them, so
        # pygls need not complain that its own, unused copy cannot.
        logging.getLogger("pygls.workspace.text_document").disabled = True
        try:
            # pygls closes the stream that it is given, and the caller still has to flush its own.
            self.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        finally:
            self._end_session()
        return self.protocol.exit_status

    def _end_session(self) -> None:
        if self._session:
            self._session.stop()
            self._session = None

    async def _end_with(self, editor: psutil.Process) -> None:
        """The input need not close when the editor dies: another process may have inherited it."""
        await until_ended(editor)
        self._end_session()
        os._exit(self.protocol.exit_status)  # A plain exit would wait for the thread that reads.

    def _register_features(self) -> None:
        # pygls marks each handler with attributes, which a bound method cannot take.
        @self.feature(types.INITIALIZE)
        def initialize(params: types.InitializeParams) -> None:
            options = read_options(params.initialization_options)
            client = describe_client(params.capabilities, self.workspace)
            self._session = Session(self, client, options)
            if editor := visible_process(params.process_id):
                self._watcher = asyncio.create_task(self._end_with(editor))

        @self.feature(types.SHUTDOWN)
        def shutdown(_: None) -> None:
            self._end_session()

        @self.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> object:
            return await self._session.hover(params) if self._session else None

        @self.feature(types.TEXT_DOCUMENT_CODE_ACTION, _CODE_ACTIONS)
        async def code_actions(params: types.CodeActionParams) -> object:
            return await self._session.code_actions(params) if self._session else None

        for method, handler in _NOTIFICATIONS.items():
            self._forward(method, handler)
        for name in (EXPLAIN, PROVE):
            self._offer(name)

        @self.command(RULE)
        def rule(name: str) -> str | None:
            from gradlint.driver.registry import load_rules
            from gradlint.report.manual import page

            return next((page(each) for each in load_rules() if each.name == name), None)

    def _offer(self, name: str) -> None:
        @self.command(name)
        async def command(params: types.TextDocumentPositionParams) -> object:
            return await self._session.command(name, params) if self._session else None

    def _forward(self, method: str, handler: Callable[[Session, Any], None]) -> None:
        @self.feature(method)
        def notification(ls: GradlintServer, params: object) -> None:
            if ls._session:
                handler(ls._session, params)
