"""Starts the probe in each Python process under `gradlint run`, which puts this on PYTHONPATH."""

import importlib.util
import sys
from pathlib import Path

_FOLDER = Path(__file__).parent
# Under a name of its own, since the interpreter may have another gradlint, or none.
_NAME = "_gradlint_probe"


def _start_probe() -> None:
    spec = importlib.util.spec_from_file_location(_NAME, _FOLDER.with_name("__init__.py"))
    if spec and spec.loader:
        sys.modules[_NAME] = importlib.util.module_from_spec(spec)
        importlib.import_module(f"{_NAME}.child").start()


def _run_hidden_namesake() -> None:
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this


sys.path[:] = [entry for entry in sys.path if entry != str(_FOLDER)]
try:
    if sys.hexversion >= 0x03090000:
        _start_probe()
finally:
    _run_hidden_namesake()
