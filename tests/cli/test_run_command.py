"""`gradlint run` as a stand-in for `python`. These need no framework."""

import json
import os
import signal
import subprocess
import sys

import pytest

PYTHON = ("run", "--python", sys.executable)
SELF_PORTRAIT = """
import json, sys
print(json.dumps([sys.argv, __name__, sys.path, sys.stdin.read(), "gradlint" in sys.modules]))
print("to standard error", file=sys.stderr)
sys.exit(7)
"""
WAITING = """
import time
try:
    print("ready", flush=True)
    time.sleep(60)
finally:
    time.sleep(0.3)
    print("cleaned up", flush=True)
"""


@pytest.mark.parametrize("target", [["tool/portrait.py"], ["-m", "tool.portrait"]])
def test_a_script_sees_what_it_sees_under_python(project, target):
    project.write({"tool/portrait.py": SELF_PORTRAIT})
    command = [*target, "--fix", "-o", "--help", "two words"]
    bare = subprocess.run(
        [sys.executable, *command], cwd=project.root, env=project.env, input=b"in", stdout=-1
    )
    done = project.run(*PYTHON, *command, stdin=b"in")
    assert (done.returncode, done.stdout) == (7, bare.stdout.decode())
    assert done.stderr.startswith("to standard error\n")


def test_a_run_without_a_gradient_is_not_called_clean(project):
    project.write({"train.py": "print('done')\n"})
    done = project.run(*PYTHON, "--output-format", "json", "-o", "out/report.json", "train.py")
    assert (done.returncode, project.read("out/report.json")) == (0, "[]\n")
    assert "nothing was watched" in done.stderr


def test_the_environments_own_sitecustomize_still_runs(project):
    project.write({project.site / "sitecustomize.py": "MARK = 'theirs'\nprint('customised')\n"})
    project.write({"train.py": "import sitecustomize\nprint(sitecustomize.MARK)\n"})
    assert project.run(*PYTHON, "train.py").stdout.endswith("customised\ntheirs\n")


def test_an_interpreter_that_does_not_load_the_probe_is_an_error(project):
    project.write({"isolated": f'#!/bin/sh\nexec "{sys.executable}" -I "$@"\n', "a.py": "print(1)"})
    (project.root / "isolated").chmod(0o755)
    done = project.run("run", "--python", "./isolated", "a.py")
    assert (done.returncode, done.stdout) == (2, "1\n")
    assert "the probe did not start" in done.stderr


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGINT, os.kill), (signal.SIGTERM, os.kill)],
)
def test_a_signal_reaches_the_script_once_and_ends_both(project, number, send):
    project.write({"train.py": WAITING})
    with project.start(*PYTHON, "train.py", start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        send(process.pid, number)
        out, err = process.communicate(timeout=50)
    assert process.returncode == -number
    assert (out, err.count(b"KeyboardInterrupt")) == (
        (b"cleaned up\n", 1) if number == signal.SIGINT else (b"", 0)
    )


@pytest.mark.parametrize(
    ("arguments", "settings", "says"),
    [
        (["missing.py"], "", "There is no script `missing.py`"),
        (["python", "train.py"], "", "Leave it out"),
        (["sh", "train.py"], "", "write its path: /"),
        (["train.ipynb"], "", "gradlint.watch()"),
        (["--python", "no-such-python", "train.py"], "", "neither an interpreter"),
        (["-o", "train.py", "train.py"], "", "would overwrite source code"),
        (["-o", "train.py/report.json", "train.py"], "", "train.py"),
        (["train.py"], "strict = 3\n", "`strict` must be"),
    ],
)
def test_a_mistake_shows_before_the_script_runs(project, arguments, settings, says):
    project.write({"train.py": "print('ran')\n", "train.ipynb": "{}", "gradlint.toml": settings})
    done = project.run("run", *arguments)
    assert (done.returncode, done.stdout, project.read("train.py")) == (2, "", "print('ran')\n")
    assert says in done.stderr


@pytest.mark.parametrize("record", ["not JSON", json.dumps(["observation", {"phase": "forward"}])])
def test_a_damaged_record_is_a_failure_of_the_probe(project, record):
    path = "pathlib.Path(os.environ['GRADLINT_RUN_FOLDER'], '1.jsonl')"
    project.write({"train.py": f"import os, pathlib\n{path}.write_text({record + chr(10)!r})\n"})
    done = project.run(*PYTHON, "train.py")
    assert done.returncode == 2
    assert "one of its records cannot be read" in done.stderr


def test_check_does_not_call_a_comment_for_run_unused(project):
    project.write({"model.py": "layer = make()  # gradlint: ignore[untrained-parameter]\n"})
    assert project.found() == []
