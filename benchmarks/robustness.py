"""Fix scratch copies of real packages, and check that nothing breaks. Exits 1 if anything does.

python benchmarks/robustness.py                        everything
python benchmarks/robustness.py --fix gpytorch timm    only fix these packages
python benchmarks/robustness.py --test optax           only run these packages' own tests

It needs ruff and pytest, and torch, jax, keras and tensorflow installed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from linting import CHECK
from releases import packages

INSTALLED = ("torch", "jax", "keras", "tensorflow")
# Wheels that ship their tests, each with what those need beyond the frameworks.
TESTED = {
    "optax": ("optax==0.2.9", "chex", "toolz"),
    "rlax": (
        "rlax==0.1.9",
        "dm-env",
        "distrax==0.1.9",
        "chex",
        "toolz",
        "dm-tree",
        "tfp-nightly",
        "cloudpickle",
    ),
}
EVERY_FIX = ("--strict", "--unsafe-fixes")
# A second can be right, where the file has another function of the helper's name.
THIRD_COPY = re.compile(rb"^def _(safe|nonzero|one_for)_\w+_3\(", re.MULTILINE)


def sources(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*.py") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_tree(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def differing(before: dict[str, bytes], after: dict[str, bytes]) -> list[str]:
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def fix(tree: Path, target: str, jobs: int, *flags: str) -> list[str]:
    """Fix `target` in `tree`, and return the faults that gradlint itself reports."""
    command = [*CHECK, "--fix", f"--jobs={jobs}", "--output-format=json", *flags, target]
    environment = os.environ | {"GRADLINT_CACHE_DIR": str(tree.with_name("cache"))}
    done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True)
    faults = []
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        faults.append(f"gradlint exited {done.returncode}:\n{done.stderr}")
    for finding in json.loads(done.stdout or "[]"):
        if finding["code"] == "GRD001" and is_valid(tree / finding["filename"]):
            faults.append(f"not analysed: {finding['filename']}: {finding['message']}")
    return faults


def is_valid(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def undefined_names(tree: Path, names: list[str]) -> Counter[str]:
    if not names:
        return Counter()
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--exit-zero"]
    flags = ["--select=F821", "--ignore-noqa", "--output-format=json"]
    done = subprocess.run([*ruff, *flags, *names], cwd=tree, stdout=subprocess.PIPE, check=True)
    return Counter(
        f"{Path(found['filename']).relative_to(tree)}: {found['message']}"
        for found in json.loads(done.stdout)
    )


def damage(old: Path, new: Path, changed: list[str]) -> Iterator[str]:
    for name in changed:
        if is_valid(old / name) and not is_valid(new / name):
            yield f"no longer compiles: {name}"
        if THIRD_COPY.search((new / name).read_bytes()):
            yield f"fixes its own helper: {name}"
    yield from undefined_names(new, changed) - undefined_names(old, changed)


def check_fixes(files: dict[str, bytes], scratch: Path, jobs: int) -> tuple[str, list[str]]:
    old, new = scratch / "old", scratch / "new"
    write_tree(new, files)
    faults = fix(new, ".", jobs, *EVERY_FIX)
    fixed = sources(new)
    changed = differing(files, fixed)
    write_tree(old, {name: files[name] for name in changed})
    faults += damage(old, new, changed)
    faults += [fault for fault in fix(new, ".", jobs, *EVERY_FIX) if fault not in faults]
    faults += [f"a second run changed {name}" for name in differing(fixed, sources(new))]
    return f"{len(files)} files, {len(changed)} changed", faults


def tests_of(tree: Path, modules: list[str]) -> list[str]:
    tests = {name.removesuffix(".py").removesuffix("_test") + "_test.py" for name in modules}
    return sorted(name for name in tests if (tree / name).is_file())


def passing_tests(tree: Path, tests: list[str], options: argparse.Namespace) -> set[str]:
    report = tree.with_suffix(".xml")
    pytest = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    command = [*pytest, "-p", "no:cacheprovider", f"--junit-xml={report}", "-k", options.k, *tests]
    # With -m the working directory comes first on the path, so the copy is what is imported.
    subprocess.run(command, cwd=tree, capture_output=True, timeout=options.timeout)
    return {
        f"{case.get('classname')}::{case.get('name')}"
        for case in ElementTree.parse(report).iter("testcase")
        if not any(child.tag in ("failure", "error", "skipped") for child in case)
    }


def check_own_tests(name: str, scratch: Path, options: argparse.Namespace) -> tuple[str, list[str]]:
    old, new = scratch / "old", scratch / "new"
    pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", old, *TESTED[name]], check=True)
    shutil.copytree(old, new)
    faults = fix(new, name, options.jobs, *(EVERY_FIX if options.unsafe_fixes else ()))
    changed = differing(sources(old), sources(new))
    tests = tests_of(old, changed)
    summary = f"{len(changed)} files changed, {len(tests)} test files"
    try:
        before = passing_tests(old, tests, options) if tests else set()
        if not before:
            return summary, [*faults, "no test passed before the fixes, so nothing was checked"]
        broken = sorted(before - passing_tests(new, tests, options))
    except subprocess.TimeoutExpired:
        return summary, [*faults, f"the tests took more than {options.timeout:g} seconds"]
    summary += f", {len(before)} tests passed before, {len(broken)} of them fail after"
    return summary, faults + [f"fails after the fixes: {test}" for test in broken]


def installed_sources(name: str) -> dict[str, bytes]:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"{name} is not installed")
    return {f"{name}/{path}": text for path, text in sources(Path(spec.origin).parent).items()}


def parse_options(fixable: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--fix", nargs="+", default=[], choices=fixable)
    parser.add_argument("--test", nargs="+", default=[], choices=TESTED)
    parser.add_argument("--unsafe-fixes", action="store_true", help="test after every fix")
    parser.add_argument("-k", default="", help="only the tests that match, as in pytest")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for a run of tests")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the copies")
    options = parser.parse_args()
    if not options.fix and not options.test:
        options.fix, options.test = fixable, list(TESTED)
    return options


def report(title: str, summary: str, faults: list[str]) -> int:
    print(f"{title}: {summary}, {len(faults)} faults", *faults, sep="\n    ", flush=True)
    return len(faults)


def main() -> None:
    released = {folder.name.rpartition("-")[0]: folder for folder in packages()}
    installed = {f"installed-{name}": name for name in INSTALLED}
    options = parse_options([*released, *installed])
    faults = 0
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        for name in options.fix:
            is_released = name in released
            files = sources(released[name]) if is_released else installed_sources(installed[name])
            faults += report(name, *check_fixes(files, scratch / name, options.jobs))
        for name in options.test:
            outcome = check_own_tests(name, scratch / f"tests-{name}", options)
            faults += report(f"tests of {name}", *outcome)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
