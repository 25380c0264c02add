from hypothesis import given
from hypothesis import strategies as st

from gradlint.source.matching import LineMatcher

LINES = st.lists(st.sampled_from("aaabbcdefgh"), max_size=14)


@given(LINES, LINES)
def test_the_changes_turn_the_old_lines_into_the_new(old, new):
    rebuilt = []
    for tag, start, end, first, last in LineMatcher(old, new).get_opcodes():
        rebuilt += old[start:end] if tag == "equal" else new[first:last]
    assert rebuilt == new


def test_only_the_changed_lines_of_repetitive_code_differ():
    def text(result):
        return [line for n in range(300) for line in (f"def f{n}():", "s = 1", result, "")]

    changes = LineMatcher(text("old"), text("new")).get_opcodes()
    replaced = [(start, end) for tag, start, end, *_ in changes if tag != "equal"]
    assert replaced == [(row, row + 1) for row in range(2, 1200, 4)]
