from gradlint.driver.merging import compatible_fixes
from gradlint.finding import Applicability, Confidence, Edit, Finding, Fix
from gradlint.source import cells_source, text_source


def merged(source, *fixes):
    """Apply one pass of fixes, each a list of (start, end, content)."""
    findings = []
    for edits in fixes:
        fix = tuple(Edit(content, source.place(start, end)) for start, end, content in edits)
        findings.append(
            Finding(
                code="ABC1",
                name="any",
                confidence=Confidence.HIGH,
                message="",
                place=fix[0].place,
                operation=fix[0].place,
                fix=Fix(Applicability.SAFE, "", fix),
            )
        )
    replacements, fixed = compatible_fixes(source, findings)
    return source.edited(replacements).text, len(fixed)


SUM = text_source("x = a + b\n", "m.py")


def test_a_fix_that_overlaps_waits_whole():
    assert merged(SUM, [(4, 9, "c")], [(0, 1, "y"), (8, 9, "d")]) == ("x = c\n", 1)


def test_an_import_that_two_fixes_add_is_added_once():
    imported = (0, 0, "import m\n")
    source = text_source("x = a\ny = b\n", "m.py")
    result = merged(source, [imported, (4, 5, "m.a")], [imported, (10, 11, "m.b")])
    assert result == ("import m\nx = m.a\ny = m.b\n", 2)


def test_fixes_of_one_line_take_turns_unless_it_keeps_to_no_limit():
    fixes = [(4, 5, "m.a")], [(8, 9, "m.b")]
    assert merged(SUM, *fixes) == ("x = m.a + b\n", 1)
    assert merged(text_source(f"x = a + b{' + c' * 40}\n", "m.py"), *fixes)[1] == 2


def test_a_bracket_that_two_fixes_add_is_not_shared():
    result = merged(SUM, [(4, 4, "f("), (9, 9, ")")], [(8, 8, "g("), (9, 9, ")")])
    assert result == ("x = f(a + b)\n", 1)


def test_insertions_of_one_fix_keep_their_order():
    result = merged(SUM, [(0, 0, "import m\n"), (0, 0, "c = m.c\n"), (0, 1, "y")])
    assert result == ("import m\nc = m.c\ny = a + b\n", 1)


def test_a_new_line_does_not_part_a_suppression_from_its_code():
    comment = "# gradlint: ignore[other]\n"
    source = text_source(f"{comment}x = a\n", "m.py")
    start = len(comment)
    assert merged(source, [(start, start, "c = 1\n")]) == (f"c = 1\n{comment}x = a\n", 1)


def test_a_magic_is_never_edited():
    source = cells_source(["!ls here"], "n.ipynb")
    assert merged(source, [(4, 6, "x")]) == (source.text, 0)
