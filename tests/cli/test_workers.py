import os
import select
import signal
import subprocess
import sys

import pytest
from cli_project import CALLER, FIXED, HAZARD, HELPER, LOGARITHM, PADDING, rule_class

TREE = {
    "helper.py": HELPER + HAZARD + PADDING,
    "large.py": PADDING * 2,
    **{f"{letter}_caller.py": CALLER for letter in "abcxyz"},
    **{f"m{number}.py": HAZARD for number in range(20)},
}
TELL_PID = "os.write(2, b'%d\\n' % os.getpid())"


@pytest.mark.parametrize("flags", [["--output-format=json"], ["--diff"], ["--fix"]], ids=str)
def test_the_number_of_jobs_changes_nothing(project, flags):
    outcomes = []
    for jobs in ("1", "3"):
        project.write(TREE)
        done = project.check("--no-cache", "--jobs", jobs, *flags)
        outcomes.append((done.stdout, done.stderr, [project.read(name) for name in TREE]))
    assert outcomes[0] == outcomes[1]
    assert "27 problems" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("padding", "in_parent"), [("", True), (PADDING, False)], ids=["small", "large"]
)
def test_only_a_large_run_starts_workers(project, padding, in_parent):
    project.install_pack({"pack.py": rule_class(check=f"{TELL_PID}; return ()")})
    project.write({"a.py": LOGARITHM + padding, "b.py": LOGARITHM + padding})
    with project.start("check", "--jobs", "2") as process:
        pids = set(map(int, process.communicate()[1].split()))
    assert len(pids) == (1 if in_parent else 2)
    assert (process.pid in pids) == in_parent


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_segfault_costs_one_file(project, jobs):
    project.install_pack({"pack.py": rule_class(check="signal.raise_signal(signal.SIGSEGV)")})
    project.write(TREE | {"m1_crash.py": LOGARITHM})
    done = project.check("--fix", "--jobs", jobs)
    assert done.returncode == 2
    assert "checked m1_crash.py was ended by a signal: Segmentation fault" in done.stderr
    assert {project.read(f"m{number}.py") for number in range(20)} == {FIXED}


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored, and their children inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("tree", [TREE, {"a.py": HAZARD}], ids=["workers", "alone"])
def test_ctrl_c_ends_everything_quietly_and_changes_no_file(project, tree):
    project.install_pack({"pack.py": rule_class(check=f"{TELL_PID}; time.sleep(600)")})
    project.write(tree | {"slow.py": LOGARITHM})
    with project.start("check", "--fix", "--jobs", "2", start_new_session=True) as process:
        busy = int(process.stderr.readline())
        os.killpg(process.pid, signal.SIGINT)
        try:
            assert process.communicate(timeout=60) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == 130
    assert {name: project.read(name) for name in tree} == tree
    with pytest.raises(ProcessLookupError):
        os.kill(busy, 0)


def test_workers_do_not_outlive_a_killed_parent(project):
    project.install_pack({"pack.py": rule_class(check=f"{TELL_PID}; time.sleep(1); return ()")})
    project.write(TREE | {"slow.py": LOGARITHM})
    with project.start("check", "--jobs", "2") as process:
        process.stderr.readline()
        process.kill()
        # The workers hold this pipe open for as long as they live.
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.read() == b""


SPAWNING = """
if __name__ == "__main__":
    from gradlint.cli import main
    from gradlint.driver import workers
    workers.START_METHOD = "spawn"
    main()
"""
SHADOWS = dict.fromkeys(
    ["signal.py", "pickle.py", "multiprocessing.py", "click.py"], "raise SystemExit('imported')\n"
)


@pytest.mark.parametrize("start", [["../spawning.py"], ["-m", "gradlint"]], ids=" ".join)
def test_modules_in_the_working_directory_are_not_imported(project, start):
    project.write(TREE | SHADOWS | {"../spawning.py": SPAWNING})
    command = [sys.executable, *start, "check", "--jobs=2", "--output-format=concise"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    assert done.stdout.startswith(b"a_caller.py:4:12: GRD101")
    assert b"Found 27 problems" in done.stdout


AS_ON_WINDOWS = """
import multiprocessing, types
from gradlint import Settings
from gradlint.driver import workers
from gradlint.driver.tasks import Mode, Task
workers.sys = types.SimpleNamespace(platform="win32")
tasks = [Task(None, "-", Settings(), {}, b"")] * 64
results = workers.run_in_workers(tasks, Mode.CHECK, [], jobs=64)
alive = [len(multiprocessing.active_children()) for _ in results]
print(len(alive), max(alive))
"""


def test_windows_gets_no_more_workers_than_it_can_wait_for():
    assert subprocess.check_output([sys.executable, "-c", AS_ON_WINDOWS]).split() == [b"64", b"61"]
