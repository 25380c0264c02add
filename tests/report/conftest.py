import pytest


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch, tmp_path):
    """Keep the tests out of the summary and the checkout of a CI job that runs them."""
    for name in ("GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "CI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
