"""`pytest --gradlint`. pytest loads this in every run, so it imports nothing more until asked."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--gradlint",
        action="store_true",
        help="fail a test whose loss or gradient is not finite, and say where that was born",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_gradlint: --gradlint does not watch this test")
    if config.getoption("gradlint"):
        from gradlint.running.pytest_hooks import WatchedTests

        config.pluginmanager.register(WatchedTests())
