"""gradlint's processes seldom collect cycles, so a cycle must not hold on to a file."""

import gc

import pytest
from fixture_format import all_cases

import gradlint
from gradlint.outline.module import Module


def modules_in_memory():
    return sum(type(each) is Module for each in gc.get_objects())


@pytest.mark.parametrize("name", sorted({case.path.stem for case in all_cases()}))
def test_a_checked_file_is_freed_without_the_collector(name, tmp_path_factory):
    gc.freeze()  # What exists already is not counted, and the frameworks hold millions.
    gc.disable()
    try:
        for case in all_cases():
            if case.path.stem == name:
                path = case.write_files(tmp_path_factory.mktemp("case"))
                gradlint.check_source(case.source, case.settings(strict=True), filename=str(path))
        # The context of the last file is remembered.
        assert modules_in_memory() <= 1
    finally:
        gc.enable()
        gc.unfreeze()
