"""The probe runs where gradlint is not installed, on an older Python."""

import ast
import sys
from pathlib import Path

import pytest

from gradlint import probe

FOLDER = Path(probe.__file__).parent
# NumPy comes with each framework.
FRAMEWORKS = {"pytorch": "torch", "optax.py": "optax", "keras.py": "keras"}


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.py")), ids=lambda it: "/".join(it.parts[-2:])
)
def test_a_module_imports_only_the_standard_library_and_its_framework(path):
    parts = path.relative_to(FOLDER).parts
    allowed = {*sys.stdlib_module_names, "numpy", *(FRAMEWORKS.get(each, each) for each in parts)}
    for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            assert {each.name.partition(".")[0] for each in node.names} <= allowed
        elif isinstance(node, ast.ImportFrom):
            assert node.level <= len(parts)
            assert node.level or node.module.partition(".")[0] in allowed
