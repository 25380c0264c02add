"""Nothing that is typed, and nothing that goes wrong in the analysis, ends the session."""

import pytest
from lsp_editor import HAZARD, codes

pytestmark = pytest.mark.asyncio

FAULTY_PACK = '''
import os, resource, signal, time
from pathlib import Path

from gradlint import Op, Rule


class Faulty(Rule):
    """Goes wrong in `f`, in the way that the file `fault` names."""

    code = "BAD001"
    name = "faulty"
    operations = tuple(Op)

    def check(self, node, facts):
        print("noise on standard output", flush=True)
        is_in_f = node.frame.function and node.frame.function.name == "f"
        fault = Path("fault").read_text() if is_in_f else ""
        if fault == "segfault":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.raise_signal(signal.SIGSEGV)
        if fault == "exception":
            raise ZeroDivisionError("on purpose")
        if fault == "hang":
            time.sleep(600)
        return ()
'''


@pytest.fixture
def with_faulty_pack(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "faulty_pack.py").write_text(FAULTY_PACK)
    metadata = site / "faulty_pack-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty-pack\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[gradlint.rules]\nfaulty = faulty_pack\n")
    return {"PYTHONPATH": str(site)}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("segfault", "Segmentation fault"), ("exception", "on purpose"), ("hang", "10 seconds")],
)
async def test_fault_costs_one_answer(start_editor, with_faulty_pack, fault, reason):
    editor = await start_editor(variables=with_faulty_pack, timeoutMs=10_000)
    (editor.root / "fault").write_text("")
    unrelated = HAZARD.replace("def f", "def elsewhere")
    assert codes(await editor.open("other.py", unrelated)) == ["GRD101"]

    (editor.root / "fault").write_text(fault)
    [diagnostic] = await editor.open("loss.py", HAZARD)
    assert diagnostic.code == "GRD001"
    assert reason in diagnostic.message
    assert await editor.actions("loss.py", 2) == []

    (editor.root / "fault").write_text("")
    assert await editor.hover("other.py", 2, 12)
    assert codes(await editor.change("loss.py", HAZARD + "\n")) == ["GRD101"]


async def test_every_prefix_of_a_file(editor):
    await editor.open("loss.py", "")
    for length in range(len(HAZARD) + 1):
        diagnostics = await editor.change("loss.py", HAZARD[:length])
        await editor.actions("loss.py", 2)
        assert not [each for each in diagnostics if "was not checked" in each.message]
    assert codes(diagnostics) == ["GRD101"]
    assert editor.client.messages == editor.client.log_messages == []


@pytest.mark.parametrize(
    "expression",
    ["x" + " + x" * 20_000, "f(" * 5000 + ")" * 5000, "'\0'", "'\ud83d'"],
    ids=["additions", "calls", "nul", "half-an-emoji"],
)
async def test_text_that_breaks_parsers(editor, expression):
    assert codes(await editor.open("loss.py", f"{HAZARD}y = torch.sqrt({expression})")) == [
        "GRD001"
    ]
    assert codes(await editor.change("loss.py", HAZARD)) == ["GRD101"]


async def test_modules_in_the_working_directory_are_not_imported(start_editor, tmp_path):
    for name in ("pickle", "libcst", "gradlint"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')\n")
    editor = await start_editor()
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]


@pytest.mark.parametrize("name", ["a%00b.py", "%00/m.py", "%FF.py", "a" * 5000 + ".py"], ids=len)
async def test_a_uri_that_names_no_possible_file(editor, name):
    assert codes(await editor.open(f"{editor.root.as_uri()}/{name}", HAZARD)) == ["GRD101"]
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]
    assert editor.client.messages == []
