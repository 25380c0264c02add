"""Answers the server's questions. It lives long, so imported modules are parsed only once."""

from __future__ import annotations

from collections import defaultdict

from gradlint.engine import Project
from gradlint.server.actions import code_actions
from gradlint.server.buffers import OpenSources
from gradlint.server.checked import Checked
from gradlint.server.commands import run_command
from gradlint.server.configuration import Configuration, read_configuration
from gradlint.server.hover import hover
from gradlint.server.messages import (
    CodeActions,
    Command,
    Diagnose,
    Diagnosis,
    EditorSettings,
    Hover,
    Request,
)
from gradlint.server.stamps import are_current
from gradlint.source.columns import Encoding


class Analyser:
    def __init__(self) -> None:
        self._open = OpenSources()
        self._project = Project(self._open.overlays)
        self._editor: EditorSettings | None = None
        self._configurations: dict[str, Configuration] = {}
        self._checked: dict[str, Checked] = {}

    def answer(self, request: Request) -> object:
        client, editor, changes, question = request
        if editor != self._editor:
            self._editor = editor
            self._configurations.clear()
            self._checked.clear()
        if changes:
            self._checked.clear()
            self._open.update(changes)
            for closed in self._configurations.keys() - self._open.by_uri.keys():
                del self._configurations[closed]
        if isinstance(question, Diagnose):  # perhaps for a new caller, which no stamp shows
            self._checked.pop(question.document, None)
        checked = self._check(question.document, editor, client.encoding)
        match question:
            case Diagnose():
                return _diagnosis(checked)
            case Hover():
                return hover(checked, question, client)
            case CodeActions():
                return code_actions(checked, question, client)
            case Command():
                return run_command(checked, question, client, self._project)

    def _check(self, uri: str, editor: EditorSettings, encoding: Encoding) -> Checked:
        if uri in self._checked and are_current(self._checked[uri].inputs):
            return self._checked[uri]
        document, source = self._open.by_uri[uri]
        if uri not in self._configurations or not are_current(self._configurations[uri].stamps):
            self._configurations[uri] = read_configuration(document.path, editor)
        self._project.refresh()
        translator = self._open.translator(uri, encoding)
        checked = Checked(document, source, self._configurations[uri], self._project, translator)
        self._checked[uri] = checked
        return checked


def _diagnosis(checked: Checked) -> Diagnosis:
    diagnostics = defaultdict(list)
    for finding in checked.findings:
        diagnostics[checked.buffer_of(finding)].append(checked.translator.diagnostic(finding))
    return Diagnosis(
        dict(diagnostics), checked.inputs, checked.configuration.problem, checked.sought
    )
