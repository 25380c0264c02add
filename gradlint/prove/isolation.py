"""Keeps the user's modules out of a script, and out of the interpreter that runs it."""

from __future__ import annotations

import os
from pathlib import Path

# `os` and `sys` are loaded before any script starts, so no file can stand in for them.
# An editable install adds a folder to the path, or a hook from a module with that word in its name.
OWN_PATH = """\
import os
import sys

# Import only the standard library and installed packages, wherever this file is run.
library = os.path.dirname(os.__file__)
installed = ("site-packages", "dist-packages", "lib-dynload", "DLLs")
sys.path = [path for path in sys.path if path == library or os.path.basename(path) in installed]
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in finder.__module__]
"""

# An editable install puts the project on the path before Python looks for `sitecustomize`.
# This one is found first, and hands over to the installation's own.
_SITECUSTOMIZE = f"""\
{OWN_PATH}
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

spec = PathFinder.find_spec("sitecustomize")
if spec and spec.loader:
    spec.loader.exec_module(module_from_spec(spec))
"""
# Several of the others name code to load: PYTHONPATH, PYTHONUSERBASE, PYTHONWARNINGS.
_KEPT_VARIABLES = ("PYTHONHOME", "PYTHONNOUSERSITE")


def isolated_environment(folder: Path) -> dict[str, str]:
    """Prepare an empty folder for an interpreter to start in, and return its variables."""
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PYTHON") or name in _KEPT_VARIABLES
    }
    own = {"PYTHONIOENCODING": "utf-8", "PYTHONPATH": str(folder)}
    return {"TF_CPP_MIN_LOG_LEVEL": "3", **inherited, **own}
