import os
import sys
from pathlib import Path

import pytest_asyncio
from lsp_editor import Editor
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities


@pytest_asyncio.fixture
async def start_editor(tmp_path, monkeypatch):
    """Start `gradlint server` in an empty project, and connect to it as VS Code would."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    clients = []

    async def start(*, encodings=None, capabilities=None, variables=None, **options):
        command = [str(Path(sys.executable).with_name("gradlint")), "server"]
        config = ClientServerConfig(command, server_env={**os.environ, **(variables or {})})
        clients.append(client := await config.start())
        if capabilities is None:
            capabilities = client_capabilities("visual-studio-code")
            capabilities.general = types.GeneralClientCapabilities(position_encodings=encodings)
            capabilities.notebook_document = types.NotebookDocumentClientCapabilities(
                types.NotebookDocumentSyncClientCapabilities()
            )
        params = types.InitializeParams(
            capabilities,
            root_uri=tmp_path.as_uri(),
            initialization_options={"debounceMs": 0, **options},
        )
        result = await client.initialize_session(params)
        return Editor(client, result.capabilities, tmp_path)

    yield start
    for client in clients:
        await client.shutdown_session()
        await client.stop()


@pytest_asyncio.fixture
async def editor(start_editor):
    return await start_editor()
