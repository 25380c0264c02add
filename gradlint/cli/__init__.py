"""The `gradlint` command."""

from gradlint.cli.app import main

__all__ = ["main"]
