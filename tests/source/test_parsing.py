import ast
import sys
import warnings

import libcst
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradlint.source import UnreadableSource, parse, text_source
from gradlint.source.limits import MAX_DEPTH
from gradlint.source.new_syntax import downgrade
from gradlint.source.scanning import tokens
from gradlint.source.stack import with_deep_stack

NEWER = [
    "def f[T](x: T): return MARK",
    "async def f[T: (int, str), *Ts, **P](x=MARK): pass",
    "def f[\n    É,  # one, [two\n\n    U = int,\n](x=MARK): pass",
    "class A[T = dict[str, int], *Ts = *tuple[int]](MARK): pass",
    "class A[T]: x = MARK",
    "type Pair = tuple[int, int]; MARK",
    "if 1: type Pair[T] = tuple[T, MARK]",
    'f"{d["é😀"]}" + MARK',
    'f"{f"{f"{1}"}"}" "and" + MARK',
    "f'{'\\n'.join(a)!r:>{w['x']}} {{}} \\N{BULLET}' + MARK",
    'x = f"{\n    a  # } "\n\n}" + MARK',
    'rf"\\{d["k"]=}" + MARK',
    't"{a} é" + MARK',
    "Rt'''\n{a}\n''' + MARK",
    "try: pass\nexcept A, b.C: MARK",
    "try: pass\nexcept* A, f(1, 2): MARK",
]
NEWER_THAN_SOME_LIBCST = [
    "lazy import json; MARK",
    "lazy from a import b; MARK",
    "[*row for row in MARK]",
    "{**d for d in MARK}",
]
BROKEN = [
    "def f[](): pass",
    "def f[1](): pass",
    "def f[T: ](): pass",
    "def f[T(): pass",
    "type X =",
    'f"{a b}"',
    'f"{}"',
    'f"{d["k"]"',
    'f"{d["k"]} }"',
    't"never closed',
    "try: pass\nexcept A, B as e: pass",
    "print 'hello'",
]


def parsed(text):
    return parse(text_source(text, "m.py"))


def failure(text):
    with pytest.raises(UnreadableSource) as caught:
        parsed(text)
    return caught.value


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("code", NEWER + NEWER_THAN_SOME_LIBCST)
def test_newer_syntax_keeps_every_position(code, newline):
    # The t-string makes every supported Python take the same path.
    source = text_source(f"t''\n{code}\nMARK\n".replace("\n", newline), "m.py")
    marks = [node for node in ast.walk(parse(source)) if getattr(node, "id", "") == "MARK"]
    offsets = sorted(source.offset(node.lineno, node.col_offset) for node in marks)
    assert offsets == [source.text.index("MARK"), source.text.rindex("MARK")]


@pytest.mark.parametrize("code", NEWER)
def test_libcst_agrees_that_the_newer_syntax_is_python(code):
    assert libcst.parse_module(code).code == code


@pytest.mark.parametrize("code", BROKEN)
def test_malformed_newer_syntax_is_still_an_error(code):
    assert str(failure(code)).startswith("Syntax error")
    with pytest.raises(libcst.ParserSyntaxError):
        libcst.parse_module(code)


def test_ordinary_code_is_not_rewritten():
    text = "type = lazy = 1\ntype(x)\nd = {a: type for a in [*b]}\nf'{a!r:{w}}' 'def f[T]'\n"
    assert downgrade(text) == text


def test_the_error_is_the_real_one_and_not_the_newer_syntax():
    assert failure("def f[T](): pass\nx = = 1\n").position == (2, 5)


def test_an_error_column_counts_code_points():
    assert failure("x = 1\r\ns = 'é😀' $\r\n").position == (2, 10)


def test_null_bytes_and_half_characters():
    assert failure("x = 1\ny\0").position == (2, 2)
    assert "surrogate" in str(failure("x = '\ud800'"))


def test_the_users_warnings_are_not_ours():
    with warnings.catch_warnings(action="error"):
        assert len(parsed("x = '\\d'\ny = 1if x else 2").body) == 2


SHAPES = {
    "sum": lambda n: "x = a" + "+a" * n,
    "sum on many lines": lambda n: "x = (a" + "\n+a" * n + ")",
    "methods": lambda n: "x = a" + ".f()" * (n // 2),
    "signs": lambda n: "x = " + "-" * n + "a",
    "elif": lambda n: "if a: pass\n" + "elif a: pass\n" * n,
    "decorator": lambda n: "@a" + "+a" * n + "\ndef f(): pass",
    "default": lambda n: "def f(x=a" + "+a" * n + "): pass",
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_nesting_is_read_up_to_the_limit_and_named_past_it(shape):
    assert len(parsed(shape(MAX_DEPTH - 10)).body) == 1
    for depth in (MAX_DEPTH + 10, 200_000):
        assert "the limit is 2,000 levels" in str(failure(shape(depth)))


def test_the_parsers_own_limits_are_named():
    assert "limit is 200" in str(failure("f(" * 3000 + ")" * 3000))
    assert "limit is 100" in str(failure("".join(" " * n + "if a:\n" for n in range(200))))
    assert failure('f"{' * 5000 + "1" + '}"' * 5000)


def test_the_deep_stack_holds_a_walk_of_the_deepest_tree_and_restores_the_limit():
    limit = sys.getrecursionlimit()
    text = "x = a" + " + a" * (MAX_DEPTH - 10)
    assert with_deep_stack(lambda: ast.unparse(parsed(text))) == text
    assert sys.getrecursionlimit() == limit


def test_endless_recursion_through_c_is_an_error_and_not_a_crash():
    def descend(_):
        return sorted([1], key=descend)

    with pytest.raises(RecursionError):
        with_deep_stack(lambda: descend(0))


PIECES = [*"ftr'\"{}[]():,#\\=!*éx", "'''", "def", "class", "type", "except", "lazy", "for"]


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, " ", "\n", "\r"]), max_size=14).map("".join))
def test_any_text_gives_a_tree_or_a_reason(text):
    assert "".join("".join(token.text for token in tokens(text)).split()) == "".join(text.split())
    try:
        assert isinstance(parsed(text), ast.Module)
    except UnreadableSource as error:
        assert error.position.row >= 1
