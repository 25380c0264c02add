"""The start and the end of a session, driven by pygls's client."""

import asyncio
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import pytest_asyncio
from lsp_editor import HAZARD, until
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient

pytestmark = pytest.mark.asyncio

HOVER = types.HoverParams(types.TextDocumentIdentifier("untitled:1"), types.Position(2, 12))
NOT_INITIALIZED, INVALID_REQUEST = -32002, -32600


class Client(LanguageClient):
    status = None

    async def server_exit(self, server):
        self.status = server.returncode

    async def begin(self, process_id=None):
        await self.initialize_async(types.InitializeParams(types.ClientCapabilities(), process_id))

    async def ended(self):
        await until(lambda: self.status is not None)
        return self.status

    def open_hazard(self):
        item = types.TextDocumentItem("untitled:1", "python", 1, HAZARD)
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))


@pytest_asyncio.fixture
async def client(tmp_path):
    client = Client("test", "1")
    await client.start_io(sys.executable, "-m", "gradlint", "server", cwd=tmp_path)
    yield client
    with suppress(ProcessLookupError):
        client._server.kill()
    await client.stop()


async def error_of(request):
    with pytest.raises(JsonRpcException) as caught:
        await asyncio.wait_for(request, 60)
    return caught.value.code


@pytest.mark.parametrize(("steps", "status"), [(0, 1), (1, 1), (2, 0)])
async def test_only_an_exit_after_shutdown_is_a_success(client, steps, status):
    for step in [client.begin, lambda: client.shutdown_async(None)][:steps]:
        await step()
    client.exit(None)
    assert await client.ended() == status


async def test_messages_out_of_turn(client):
    client.open_hazard()
    assert await error_of(client.text_document_hover_async(HOVER)) == NOT_INITIALIZED
    assert await error_of(client.shutdown_async(None)) == NOT_INITIALIZED
    await client.begin()
    assert await error_of(client.begin()) == INVALID_REQUEST
    assert await client.text_document_hover_async(HOVER) is None
    client.open_hazard()
    assert await client.text_document_hover_async(HOVER)
    await client.shutdown_async(None)
    assert await error_of(client.text_document_hover_async(HOVER)) == INVALID_REQUEST


async def test_the_server_ends_with_the_editor(client):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        await client.begin(editor.pid)
        client.open_hazard()
        assert await client.text_document_hover_async(HOVER)
        [analyser] = psutil.Process(client._server.pid).children()
        editor.kill()
        assert await client.ended() == 1
    assert not analyser.is_running()


async def test_an_editor_that_cannot_be_seen_is_not_taken_for_dead(client):
    await client.begin(2**31 - 1)
    client.open_hazard()
    assert await client.text_document_hover_async(HOVER)
