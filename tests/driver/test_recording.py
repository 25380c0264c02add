import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE
from threading import Barrier

import pytest

from gradlint import check_source
from gradlint.driver import recording
from gradlint.driver.baseline import Baseline
from gradlint.driver.recording import record
from gradlint.driver.tasks import Result, Task
from gradlint.settings import ConfigError, Settings
from gradlint.source import text_source

HAZARD = "import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n"


def test_writers_that_start_together_take_turns(tmp_path):
    """Processes seldom meet in the moment between reading and writing. These threads do."""
    result, source = Result(check_source(HAZARD)), text_source(HAZARD, "m.py")
    paths = [tmp_path / f"m{number}.py" for number in range(30)]
    together = Barrier(len(paths))

    def write(path):
        path.write_text(HAZARD)
        task = Task(path, path.name, Settings(), {})
        together.wait()
        return record(tmp_path / "known.json", [(task, result)], lambda _: source)

    with ThreadPoolExecutor(len(paths)) as threads:
        assert list(threads.map(write, paths)) == [1] * len(paths)
    baseline = Baseline.load(tmp_path / "known.json")
    assert [path.name for path in paths if not baseline.accepted(path)] == []


HOLDER = """
import sys
from pathlib import Path
from gradlint.driver.recording import _updating
with _updating(Path(sys.argv[1])):
    print("locked", flush=True)
    input()
"""


@pytest.mark.parametrize("left_behind", [None, b"", b"1\nanother-machine\n"], ids=repr)
def test_a_killed_writer_blocks_nobody(tmp_path, monkeypatch, left_behind):
    monkeypatch.setattr(recording, "_PATIENCE_SECONDS", 0.2)
    path, command = tmp_path / "known.json", [sys.executable, "-c", HOLDER]
    with subprocess.Popen([*command, path], stdin=PIPE, stdout=PIPE) as holder:
        assert holder.stdout.readline().strip() == b"locked"
        with pytest.raises(ConfigError, match="another run"):
            record(path, [], lambda _: None)
        holder.kill()
    if left_behind is not None:
        (tmp_path / ".known.json.lock").write_bytes(left_behind)
    monkeypatch.setattr(recording, "_PATIENCE_SECONDS", 0)
    assert record(path, [], lambda _: None) == 0
    assert path.exists()
