"""What `pytest --gradlint` does around each test."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from gradlint.running.watch import watching


class WatchedTests:
    def __init__(self) -> None:
        self._watched = 0
        self._warnings: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """A function that is jitted at import must already be seen."""
        with watching(keep_going=True):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        if item.get_closest_marker("no_gradlint"):
            return (yield)
        # The test runs to its end, since an exception from inside could be taken for its own.
        try:
            with watching(keep_going=True) as watched:
                result = yield
        except BaseException:
            item.add_report_section("call", "gradlint", watched.report)
            raise
        finally:
            self._watched += watched.saw_gradient
            self._warnings += [f"{item.nodeid}: {each}" for each in watched.warnings]
        if watched.report:
            pytest.fail(watched.report, pytrace=False)
        return result

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for each in self._warnings:
            terminalreporter.write_line(f"gradlint: {each}")
        tests = "test" if self._watched == 1 else "tests"
        terminalreporter.write_line(f"gradlint: watched the gradients of {self._watched} {tests}.")
