"""Bytes become text and a syntax tree, and text goes back to disk."""

from gradlint.source.errors import UnreadableSource, UnwritableSource
from gradlint.source.notebook import cells_source
from gradlint.source.parsing import parse
from gradlint.source.reading import (
    bytes_source,
    display_name,
    file_digest,
    read_source,
    text_source,
)
from gradlint.source.text import Replacement, Source

__all__ = [
    "Replacement",
    "Source",
    "UnreadableSource",
    "UnwritableSource",
    "bytes_source",
    "cells_source",
    "display_name",
    "file_digest",
    "parse",
    "read_source",
    "text_source",
]
