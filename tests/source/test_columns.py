import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradlint.source import parse, text_source
from gradlint.source.columns import from_units, to_units

LINE = "é😀x"


@pytest.mark.parametrize(
    ("encoding", "columns"),
    [("utf-8", [0, 2, 6, 7]), ("utf-16", [0, 1, 3, 4]), ("utf-32", [0, 1, 2, 3])],
)
def test_each_encoding_counts_its_own_units(encoding, columns):
    assert [to_units(LINE, column, encoding) for column in range(4)] == columns
    assert [from_units(LINE, column, encoding) for column in columns] == [0, 1, 2, 3]


def test_a_column_inside_a_character_is_its_start():
    assert from_units(LINE, 2, "utf-16") == 1
    assert [from_units(LINE, column, "utf-8") for column in (1, 3, 4, 5)] == [0, 1, 1, 1]


def test_a_column_past_the_end_is_the_end():
    assert from_units(LINE, 99, "utf-16") == 3
    assert from_units("abc", 99, "utf-8") == 3
    assert to_units(LINE, 99, "utf-16") == 4


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(max_size=12), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_conversions_are_inverses(line, encoding):
    for column in range(len(line) + 1):
        assert from_units(line, to_units(line, column, encoding), encoding) == column


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_ast_positions_map_to_places(newline):
    lines = ["# \f \u2028 \x85", "\fs = 'é😀'; target", "t = 1"]
    source = text_source(newline.join(lines), "m.py")
    node = next(node for node in ast.walk(parse(source)) if getattr(node, "id", "") == "target")
    start = source.offset(node.lineno, node.col_offset)
    end = source.offset(node.end_lineno, node.end_col_offset)
    place = source.place(start, end)
    assert source.text[start:end] == "target"
    assert place == ("m.py", None, (2, 12), (2, 18))
    assert source.span(place) == (start, end)
    assert [source.line(None, row) for row in (1, 2, 3, 4)] == [*lines, ""]
    assert source.newline == newline


@pytest.mark.parametrize(("text", "count"), [("", 1), ("a", 1), ("a\n", 1), ("a\r\n\rb", 3)])
def test_line_count(text, count):
    assert text_source(text, "m.py").line_count(None) == count
