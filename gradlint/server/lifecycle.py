"""The protocol's rules for the start and the end of a session, which pygls leaves to servers."""

from __future__ import annotations

import asyncio
from contextlib import suppress

import psutil
from lsprotocol import types
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

_POLL_SECONDS = 1.0


class OrderlyProtocol(LanguageServerProtocol):
    """Answers a request that comes out of turn with an error, and drops such a notification."""

    @property
    def exit_status(self) -> int:
        return 0 if self._shutdown else 1

    def handle_message(self, message: RPCMessage) -> None:
        method = getattr(message, "method", None)
        error = None if method in (None, types.EXIT) else self._objection_to(method)
        if error is None:
            super().handle_message(message)
        elif isinstance(message, RPCRequest):
            self._send_response(message.id, error=error)

    def _objection_to(self, method: object) -> types.ResponseError | None:
        is_initialized = self._workspace is not None
        if self._shutdown:
            return types.ResponseError(types.ErrorCodes.InvalidRequest, "The server is shut down.")
        if method == types.INITIALIZE and is_initialized:
            return types.ResponseError(types.ErrorCodes.InvalidRequest, "`initialize` came twice.")
        if method != types.INITIALIZE and not is_initialized:
            code = types.ErrorCodes.ServerNotInitialized
            return types.ResponseError(code, "`initialize` must come first.")
        return None


def visible_process(process_id: int | None) -> psutil.Process | None:
    """Return None also for an editor that runs outside the server's container or machine."""
    with suppress(psutil.Error, ValueError):
        return psutil.Process(process_id) if process_id else None
    return None


async def until_ended(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(_POLL_SECONDS)
