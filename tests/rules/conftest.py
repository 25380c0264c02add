import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def folder():
    """An empty folder. `tmp_path` lists all the earlier ones, which is slow for thousands."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)
