"""The folders that are open in the editor, and the editor's settings for each of them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from gradlint.server.documents import local_path
from gradlint.server.messages import EditorSettings
from gradlint.server.options import Options

SECTION = "gradlint"
_PATIENCE_SECONDS = 2
"""How long the analysis waits for the editor's settings. A later answer is still used."""


class Workspace:
    """A folder's settings lie over those that the editor sent, and those over its first options."""

    def __init__(
        self,
        server: LanguageServer,
        options: Options,
        warn: Callable[[str], None],
        on_change: Callable[[], None],
    ) -> None:
        self._server = server
        self._initial = self._sent = options
        self._warn = warn
        self._on_change = on_change
        self._problems: set[str] = set()
        self._sections: dict[Path | None, object] = {}
        """By folder. None stands for the files outside every folder."""
        self._asking: asyncio.Task[None] | None = None
        self._deadline = 0.0

    def take(self, section: object) -> None:
        """Note the settings that the editor sent for its whole window."""
        self._sent = self._initial.with_settings(section)
        self._problems.clear()
        self._report(self._sent.problems)

    def ask_editor(self) -> None:
        """Ask for the settings of each folder, if the editor can be asked."""
        self.stop()
        capabilities = self._server.client_capabilities.workspace
        if capabilities and capabilities.configuration:
            self._asking = asyncio.create_task(self._ask())
            self._deadline = asyncio.get_running_loop().time() + _PATIENCE_SECONDS

    def stop(self) -> None:
        if self._asking:
            self._asking.cancel()

    async def settings_of(self, path: Path | None) -> EditorSettings:
        now = asyncio.get_running_loop().time
        while self._asking and not self._asking.done() and now() < self._deadline:
            await asyncio.wait([self._asking], timeout=self._deadline - now())
        above = path.parents if path else ()
        folder = next(filter(self._folders().__contains__, above), None)
        section = self._sections.get(folder)
        return EditorSettings(self._sent.with_settings(section).overrides, folder)

    def _folders(self) -> dict[Path, str]:
        """Return the URI of each open folder, by its path."""
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri]
        return {path: uri for uri in uris if uri and (path := local_path(uri))}

    async def _ask(self) -> None:
        scopes: dict[Path | None, str | None] = {None: None}
        scopes.update(self._folders().items())
        items = [types.ConfigurationItem(uri, SECTION) for uri in scopes.values()]
        with suppress(JsonRpcException):
            # A request that is cancelled would make pygls fail on its answer.
            request = self._server.workspace_configuration_async(types.ConfigurationParams(items))
            answers = await asyncio.shield(request)
            self._sections = dict(zip(scopes, answers or (), strict=False))
            for section in self._sections.values():
                self._report(self._sent.with_settings(section).problems)
            if asyncio.get_running_loop().time() >= self._deadline:
                self._on_change()

    def _report(self, problems: Iterable[str]) -> None:
        for problem in problems:
            if problem not in self._problems:
                self._problems.add(problem)
                self._warn(problem)
