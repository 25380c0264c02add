import pytest

from gradlint.config import Overrides, Resolver

CATALOGUE = {
    "GRD001": "unreadable-source",
    "GRD101": "sqrt-at-zero",
    "GRD102": "norm-at-zero",
    "GRD201": "single-where",
}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Write files under the working directory, and return a resolver for it."""
    monkeypatch.chdir(tmp_path)

    def make(files, *, config_file=None, isolated=False, **flags):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Resolver(CATALOGUE, Overrides(**flags), config_file=config_file, isolated=isolated)

    return make
