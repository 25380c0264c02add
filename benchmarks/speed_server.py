"""How long the language server takes to answer an edit."""

import ast
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from speed_scaling import module
from speed_timing import at_most, show

# Installed modules of tensor code, each roughly 2,000 lines long.
REAL_MODULES = (
    "keras/src/losses/losses.py",
    "torch/nn/modules/loss.py",
    "jax/_src/numpy/linalg.py",
)
# The slowest of the long modules in the eight packages: formulas under hundreds of nested masks.
SLOWEST_MODULE = "kornia/geometry/solvers/polynomial_solver.py"
EDITS_PER_REPEAT = 5


class Editor:
    def __init__(self, server: subprocess.Popen) -> None:
        self._server = server

    def send(self, method: str, params: dict | None, **fields: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def receive(self) -> dict:
        headers = dict(line.split(b":", 1) for line in iter(self._header_line, b""))
        if not headers:
            sys.exit("the server has stopped")
        return json.loads(self._server.stdout.read(int(headers[b"Content-Length"])))

    def diagnostics_after(self, event: str, document: dict, **params: object) -> list[dict]:
        self.send(f"textDocument/{event}", {"textDocument": document, **params})
        answer = self.receive()
        found = answer.get("params", {}).get("diagnostics")
        if found is None or any(diagnostic["code"] == "GRD001" for diagnostic in found):
            sys.exit(f"not analysed: {answer}")
        return found

    def _header_line(self) -> bytes:
        return self._server.stdout.readline().strip()


@contextmanager
def connected(root: Path) -> Iterator[Editor]:
    command = [sys.executable, "-m", "gradlint", "server"]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        editor = Editor(server)
        greeting = {"capabilities": {}, "rootUri": root.as_uri(), "processId": None}
        editor.send("initialize", greeting | {"initializationOptions": {"debounceMs": 0}}, id=1)
        editor.receive()
        yield editor
        editor.send("shutdown", None, id=2)
        editor.receive()
        editor.send("exit", None)


def time_edits(editor: Editor, path: Path, label: str, repeats: int) -> None:
    """Add a line to each of some functions that are spread over a file, one after another."""
    text, uri = path.read_text(encoding="utf-8"), path.as_uri()
    opened = {"uri": uri, "languageId": "python", "version": 0, "text": text}
    editor.diagnostics_after("didOpen", opened)
    ratios = []
    for version in range(1, repeats * EDITS_PER_REPEAT + 1):
        start = time.perf_counter()
        tree = ast.parse(text)
        parse = time.perf_counter() - start
        text = with_new_line(text, tree, version / (repeats * EDITS_PER_REPEAT + 1))
        document, changes = {"uri": uri, "version": version}, [{"text": text}]
        start = time.perf_counter()
        found = editor.diagnostics_after("didChange", document, contentChanges=changes)
        ratios.append((time.perf_counter() - start) / parse)
    editor.diagnostics_after("didClose", {"uri": uri})
    size = f"{len(text.splitlines()):,} lines, {len(found)} findings"
    figures = f"{size}: {median(ratios):.1f} times, and at most {max(ratios):.1f}"
    show(label, figures, at_most(median(ratios), 4))


def with_new_line(text: str, tree: ast.Module, share: float) -> str:
    members = (it for each in tree.body for it in (each, *getattr(each, "body", ())))
    functions = [each for each in members if isinstance(each, ast.FunctionDef)]
    lines = text.splitlines(keepends=True)
    ends = (each.body[-1] for each in functions)
    on_own_line = [it for it in ends if lines[it.lineno - 1][: it.col_offset].isspace()]
    last = on_own_line[int(share * len(on_own_line))]
    lines.insert(last.lineno - 1, f"{' ' * last.col_offset}edited = {share}\n")
    return "".join(lines)


def seconds_to_open(count: int) -> float:
    with tempfile.TemporaryDirectory() as scratch, connected(Path(scratch).resolve()) as editor:
        paths = [Path(scratch, f"m{number}.py").resolve() for number in range(count + 1)]
        for path in paths:
            path.write_text(module(2, hazard_every=10).replace("def f", f"def {path.stem}_"))
        for path in paths:
            opened = {"uri": path.as_uri(), "languageId": "python", "version": 0}
            editor.diagnostics_after("didOpen", opened | {"text": path.read_text()})
            if path is paths[0]:  # which waits for the start-up
                start = time.perf_counter()
        return time.perf_counter() - start


def opening(repeats: int) -> None:
    few, many = (min(seconds_to_open(count) for _ in range(repeats)) for count in (50, 500))
    figures = f"50: {few:.2f} s, 500: {many:.2f} s, {many / few:.1f} times"
    show("opening files", figures, at_most(many / few, 12))


def server(kornia: Path, repeats: int) -> None:
    print("An edit inside one function against ast.parse: median wall time, without debounce")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        (root / "gradlint.toml").write_text("exclude = []\n")
        for package in {name.partition("/")[0] for name in REAL_MODULES}:
            if spec := find_spec(package):
                (root / package).symlink_to(Path(spec.origin).parent)
        (root / "kornia").symlink_to(kornia / "kornia")
        with connected(root) as editor:
            for name in (*REAL_MODULES, SLOWEST_MODULE):
                if (root / name).is_file():
                    time_edits(editor, root / name, name, repeats)
                else:
                    show(name, "not installed")
            for every, share in ((10, "a tenth"), (1, "all")):
                path = root / f"generated_{every}.py"
                path.write_text(module(200, hazard_every=every))
                time_edits(editor, path, f"generated, {share} hazardous", repeats)
    opening(repeats)
