import os

import pytest

from gradlint.source import (
    Replacement,
    UnreadableSource,
    UnwritableSource,
    bytes_source,
    file_digest,
    read_source,
)
from gradlint.source.limits import MAX_CODE_SIZE

SAVED = {
    "utf-8": "s = 'é'; x = OLD\n".encode(),
    "bom": "s = 'é'; x = OLD\n".encode("utf-8-sig"),
    "bom and cookie": "# coding: utf-8\ns = 'é'; x = OLD\n".encode("utf-8-sig"),
    "latin-1": "# -*- coding: latin-1 -*-\ns = 'é'; x = OLD".encode("latin-1"),
    "emacs": "# -*- coding: latin-1-unix -*-\ns = 'é'; x = OLD".encode("latin-1"),
    "second line, cr": "#!/bin/python\r# coding=latin-1\rs = 'é'; x = OLD\r".encode("latin-1"),
    "shift jis": "# coding: shift_jis\r\ns = '表示'; x = OLD\r\n".encode("shift_jis"),
    "cp932 duplicate": b"# coding: cp932\ns = '\x87\x90'; x = OLD  # \x87\x90\x81\xe0\n",
    "mixed ends, tabs": b"if 1:\r\n\ts = 1\n\tx = OLD\r\x0c\n",
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_an_edit_changes_no_other_byte(data):
    source = bytes_source(data, "m.py")
    start = source.text.index("OLD")
    edited = source.edited([Replacement(start, start + 3, "NEW + 1")])
    assert edited.to_bytes() == data.replace(b"OLD", b"NEW + 1")
    assert edited.text == source.text.replace("OLD", "NEW + 1")
    assert not source.text.startswith("\ufeff")


def test_the_cookie_decides_the_text():
    assert "'表示'" in bytes_source(SAVED["shift jis"], "m.py").text
    assert "'é'" in bytes_source(SAVED["second line, cr"], "m.py").text


def test_a_cookie_after_code_is_only_a_comment():
    assert "é" in bytes_source("x = 1\n# coding: latin-1\n'é'".encode(), "m.py").text


def test_an_edit_that_the_encoding_cannot_hold_is_refused():
    source = bytes_source(SAVED["latin-1"], "m.py")
    with pytest.raises(UnwritableSource, match="iso-8859-1"):
        source.edited([Replacement(len(source.text), len(source.text), "ε")])


@pytest.mark.parametrize(
    ("data", "message", "position"),
    [
        (b"x = 1\r\ny = '\xe9'\n", r"not valid utf-8 \(byte 0xe9\)", (2, 6)),
        (b"\xef\xbb\xbf\n\ny = '\xe9'", r"not valid utf-8 \(byte 0xe9\)", (3, 6)),
        (b"# coding: klingon\n", "unknown encoding: klingon", (1, 1)),
        (b"# coding: rot13\n", "'rot13' is not a text encoding", (1, 1)),
        (b"# coding: undefined\n", "undefined encoding", (1, 1)),
        ("x = 1".encode("utf-16"), "encoding cannot be read .* Save it as UTF-8", (1, 1)),
        (b"# caf\xe9\nx = 1\n", "invalid or missing encoding declaration", (1, 1)),
        (b"\xef\xbb\xbf# coding: latin-1\n", "encoding problem", (1, 1)),
    ],
)
def test_bad_bytes_name_their_cause(data, message, position):
    with pytest.raises(UnreadableSource, match=message) as caught:
        bytes_source(data, "m.py")
    assert caught.value.position == position


def test_a_file_is_named_relative_to_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    for name in ("in/é.py", "out.py"):
        (tmp_path / name).write_bytes(SAVED["bom"])
    monkeypatch.chdir(tmp_path / "in")
    inside, outside = read_source(tmp_path / "in/é.py"), read_source(tmp_path / "in/../out.py")
    assert (inside.filename, inside.path) == ("é.py", tmp_path / "in/é.py")
    assert outside.filename == str(tmp_path / "out.py")
    assert inside.digest == file_digest(tmp_path / "out.py")


def test_what_is_not_a_readable_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "large.py").write_bytes(b"#" * (MAX_CODE_SIZE + 1))
    causes = {
        "pipe.py": "not a regular file",
        "large.py": "limit is 4 MiB",
        "no.py": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(UnreadableSource, match=cause):
            read_source(tmp_path / name)
        assert file_digest(tmp_path / name) is None
