import os
import pty
from contextlib import suppress
from pathlib import Path

import pytest
from cli_project import HAZARD, LOGARITHM, rule_class


def on_a_terminal(project, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm"} | variables
    shown = b""
    with project.start("check", *arguments, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with suppress(OSError):  # How Linux says that the other side has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_colour_only_where_it_is_wanted(project):
    project.write({"m.py": HAZARD})
    assert "\x1b[" in on_a_terminal(project)
    assert "\x1b" not in on_a_terminal(project, NO_COLOR="1")


def test_a_diff_cannot_control_the_terminal(project):
    project.write({"\x1b]0;title\x07.py": HAZARD + "# \x1b[2J \x9b\n"})
    shown = on_a_terminal(project, "--diff", NO_COLOR="1")
    assert "# \\x1b[2J \\x9b" in shown
    assert not set(shown) & set("\x1b\x07\x9b")


def test_a_long_run_shows_progress_only_on_a_terminal(project):
    project.install_pack({"pack.py": rule_class(check="time.sleep(0.6); return ()")})
    project.write({"a.py": LOGARITHM, "b.py": ""})
    assert "1/2" in on_a_terminal(project, "--no-cache")
    assert "Checking" not in on_a_terminal(project, "--no-cache", "--quiet")
    assert project.check().stderr == ""


@pytest.mark.parametrize("arguments", [["check"], ["check", "--diff"], ["rule"]], ids=str)
def test_a_closed_pipe_gives_no_traceback(project, arguments):
    project.write({"m.py": HAZARD})
    reader, writer = os.pipe()
    os.close(reader)
    done = project.run(*arguments, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_full_disk_is_an_error_and_not_a_finding(project):
    project.write({"m.py": HAZARD})
    with Path("/dev/full").open("w") as full:
        done = project.check(stdout=full)
    assert done.returncode == 2
    assert done.stderr == "error: input or output failed: No space left on device.\n"


def test_an_ascii_locale(project):
    project.write({"é/ü.py": HAZARD.replace("x", "θ"), "gradlint.toml": "exclude = ['ß.py']"})
    project.write({"ß.py": HAZARD})
    project.check("--write-baseline", "known.json")
    expected = project.findings()
    project.env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert project.findings() == expected
    assert project.findings("--baseline", "known.json") == []
    done = project.check()
    assert (done.returncode, done.stderr) == (1, "")
    assert project.found("--fix", "é") == []
