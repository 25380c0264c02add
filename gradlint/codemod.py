"""The fixes as a LibCST command: `python -m libcst.tool codemod -x gradlint.codemod.Fix .`"""

from __future__ import annotations

import argparse

import libcst
from libcst.codemod import CodemodCommand, CodemodContext

from gradlint.config import Overrides, Resolver
from gradlint.driver.checker import Checker
from gradlint.driver.fixing import FixError
from gradlint.driver.planning import Planner
from gradlint.driver.registry import load_catalogue
from gradlint.driver.tasks import Mode
from gradlint.report.content import address
from gradlint.settings import FIX_STYLES, FixStyle
from gradlint.source.reading import absolute


class Fix(CodemodCommand):
    """Does to each file what `gradlint check --fix` does, with the same settings."""

    DESCRIPTION = "Fix NaN gradients in PyTorch, JAX, TensorFlow and Keras code."

    def __init__(
        self,
        context: CodemodContext,
        unsafe_fixes: bool | None = None,
        fix_style: FixStyle | None = None,
    ) -> None:
        super().__init__(context)
        self._overrides = Overrides(unsafe_fixes=unsafe_fixes, fix_style=fix_style)

    @staticmethod
    def add_args(arg_parser: argparse.ArgumentParser) -> None:
        arg_parser.add_argument(
            "--unsafe-fixes", action="store_true", default=None, help="Apply the unsafe fixes too."
        )
        arg_parser.add_argument("--fix-style", choices=FIX_STYLES, help="How to guard an operand.")

    def transform_module_impl(self, tree: libcst.Module) -> libcst.Module:
        planner, filename = (
            Planner(Resolver(load_catalogue(), self._overrides)),
            self.context.filename,
        )
        task = (
            planner.task(absolute(filename), tree.bytes)
            if filename
            else planner.unnamed_task(tree.bytes)
        )
        result = Checker(Mode.FIX, [task]).run(task)
        if result.error:
            raise FixError(result.error)
        for left in result.findings:
            self.warn(f"{address(left.place)}: {left.code} {left.message}")
        return tree if result.rewritten is None else libcst.parse_module(result.rewritten)
