"""The few things that an editor does, on top of pytest-lsp's client."""

import asyncio
import re
from pathlib import Path

from lsprotocol import types

HAZARD = "import torch\ndef f(grad):\n    return torch.sqrt((grad**2).sum()) - 1\n"
FIXED = HAZARD.replace(".sum())", ".sum() + 1e-12)")
ONLY_STRICT = "import torch\ndef f(x):\n    return torch.sqrt(x)\n"
FIX_ALL = "source.fixAll.gradlint"
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def span(line, start, end):
    return types.Range(types.Position(line, start), types.Position(line, end))


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


class Editor:
    def __init__(self, client, capabilities, root: Path):
        self.client = client
        self.capabilities = capabilities
        self.root = root
        self.texts = {}
        self.versions = {}

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def item(self, name, text, language="python"):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = text, 1
        return types.TextDocumentItem(uri, language, 1, text)

    def next_version(self, name):
        uri = self.uri(name)
        self.versions[uri] += 1
        return types.VersionedTextDocumentIdentifier(uri=uri, version=self.versions[uri])

    def forget(self, name):
        self.client.diagnostics.pop(self.uri(name), None)

    async def published(self, name):
        """Wait for diagnostics, and take them, so that the next call waits for newer ones."""
        await until(lambda: self.uri(name) in self.client.diagnostics)
        return list(self.client.diagnostics.pop(self.uri(name)))

    async def open(self, name, text):
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(self.item(name, text)))
        return await self.published(name)

    def type(self, name, text):
        self.forget(name)
        self.texts[self.uri(name)] = text
        change = types.TextDocumentContentChangeWholeDocument(text)
        params = types.DidChangeTextDocumentParams(self.next_version(name), [change])
        self.client.text_document_did_change(params)

    async def change(self, name, text):
        self.type(name, text)
        return await self.published(name)

    async def close(self, name):
        self.forget(name)
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._id(name)))
        return await self.published(name)

    def save_elsewhere(self, name, text):
        """Change a file as another program would: in one step, and with no word to the server."""
        draft = self.root / "draft.tmp"
        draft.write_text(text)
        draft.replace(self.root / name)

    async def hover(self, name, line, character):
        params = types.HoverParams(self._id(name), types.Position(line, character))
        return await self.client.text_document_hover_async(params)

    async def actions(self, name, at, only=None, diagnostics=()):
        """Ask in a range, or at the start of a line."""
        context = types.CodeActionContext(diagnostics=list(diagnostics), only=only)
        where = span(at, 0, 0) if isinstance(at, int) else at
        params = types.CodeActionParams(self._id(name), where, context)
        return list(await self.client.text_document_code_action_async(params) or ())

    async def command(self, command, name, line, character=0):
        position = {"line": line, "character": character}
        at = {"textDocument": {"uri": self.uri(name)}, "position": position}
        params = types.ExecuteCommandParams(command, [at])
        return await self.client.workspace_execute_command_async(params)

    def configure(self, settings):
        params = types.DidChangeConfigurationParams(settings)
        self.client.workspace_did_change_configuration(params)

    def preview(self, action):
        """Return the new text of each buffer that an action edits."""
        edits = dict(action.edit.changes or {})
        for change in action.edit.document_changes or ():
            assert change.text_document.version == self.versions[change.text_document.uri]
            edits[change.text_document.uri] = change.edits
        return {uri: self._edited(self.texts[uri], each) for uri, each in edits.items()}

    async def apply(self, name, action):
        return await self.change(name, self.preview(action)[self.uri(name)])

    def _id(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _edited(self, text, edits):
        codec, unit = _CODECS[self.capabilities.position_encoding]
        starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]

        def offset(position):
            return len(text[: starts[position.line]].encode(codec)) + position.character * unit

        data = text.encode(codec)
        for edit in reversed(sorted(edits, key=lambda edit: offset(edit.range.start))):  # noqa: C413
            start, end = offset(edit.range.start), offset(edit.range.end)
            data = data[:start] + edit.new_text.encode(codec) + data[end:]
        return data.decode(codec)
