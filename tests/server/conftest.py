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

    async def start(*, encodings=None, capabilities=None, variables=None, folders=None, **options):
        """`folders` gives each open folder its `gradlint` section. The first is the root."""
        command = [str(Path(sys.executable).with_name("gradlint")), "server"]
        config = ClientServerConfig(command, server_env={**os.environ, **(variables or {})})
        clients.append(client := await config.start())
        if capabilities is None:
            capabilities = client_capabilities("visual-studio-code")
            capabilities.general = types.GeneralClientCapabilities(position_encodings=encodings)
            capabilities.notebook_document = types.NotebookDocumentClientCapabilities(
                types.NotebookDocumentSyncClientCapabilities()
            )
        opened = [types.WorkspaceFolder((tmp_path / it).as_uri(), it) for it in folders or ()]
        for folder in opened:
            (tmp_path / folder.name).mkdir(parents=True, exist_ok=True)
            client.set_configuration(folders[folder.name], section="gradlint", scope_uri=folder.uri)
        root = tmp_path.as_uri() if folders is None else opened[0].uri if opened else None
        params = types.InitializeParams(
            capabilities,
            root_uri=root,
            workspace_folders=opened or None,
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
