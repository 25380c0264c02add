from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from gradlint import check_source
from gradlint.driver.baseline import Baseline
from gradlint.driver.recording import record
from gradlint.driver.tasks import Result, Task
from gradlint.settings import Settings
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
