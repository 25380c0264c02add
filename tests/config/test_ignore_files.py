"""Discovery against `git ls-files`."""

import os
import random
import subprocess
from itertools import product

import pytest

from gradlint.config.discovery import discover
from gradlint.source import display_name

FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "a/b/c/", "b/a.py/"]
NAMES = ["b.py", "ab.py", "A1.py", "é.py", "[a].py", "!a.py", "#a.py", "a b.py", "-.py"]
FILES = [folder + name for folder, name in product(FOLDERS, NAMES)]
PARTS = [
    *("a", "b", "c", "*", "*", "**", "**", "***", "?", "*.py", "a*", "*a*b*", "*b**.py", "a.py"),
    *("b.py", "?.py", "??.py", "[ab]", "[!a]*", "[^b].py", "[a-c]*", "[c-a]", "[]a]*", "[a-]*"),
    *("[[:upper:]]*", "*[[:digit:]].py", "[[:nope:]]*", "[a", "a[/]b", "[[]a].py", r"[\!#]*"),
    *(r"\[a\].py", r"\!a.py", r"\#a.py", "#a.py", r"a\ b.py", "a b.py", "é*", "a\\", "", "."),
]


def generated_line(rng):
    glob = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3])))
    start = rng.choice(["", "", "!"]) + rng.choice(["", "", "", "/"])
    return start + glob + rng.choice(["", "", "", "/", "  ", "\r", "\t"]) + "\n"


@pytest.fixture
def compare(tree, tmp_path):
    """Assert that gradlint takes the files that git does, and return them."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}

    def git(*words):
        options = ["-c", "core.excludesFile=", "-c", "core.ignoreCase=false"]
        return subprocess.check_output(["git", *options, *words], env=inherited).decode()

    resolver = tree(dict.fromkeys(FILES, ""))
    git("init", "-q")

    def run(ignore_files, tracked=()):
        tree(ignore_files)
        (tmp_path / ".git/index").unlink(missing_ok=True)
        if tracked:
            git("--literal-pathspecs", "add", "--force", "--", *tracked)
        kept = git("ls-files", "-z", "-co", "--exclude-standard", "*.py").split("\0")[:-1]
        found = [display_name(path) for path in discover(["."], resolver)]
        assert sorted(found) == sorted(kept), ignore_files
        return found

    return run


@pytest.mark.parametrize(
    "patterns", ["*\n!*/\n!*.py\n", "a/**\n!a/b.py\n", "/*\n!/a\n", "a/**\n!a/**/\n!b.py\n"]
)
def test_an_allow_list(compare, patterns):
    assert "a/b.py" in compare({".gitignore": patterns})


def test_generated_patterns(compare):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(400):
        sizes = {".gitignore": 6, "a/.gitignore": 3, ".git/info/exclude": 1}
        texts = {
            name: "".join(generated_line(rng) for _ in range(rng.randint(0, most)))
            for name, most in sizes.items()
        }
        outcomes.add(tuple(compare(texts, rng.sample(FILES, rng.choice([0, 0, 3])))))
    assert len(outcomes) > 100


@pytest.mark.parametrize("text", [b"b.py\rab.py\r", "b.py\n*\n".encode("utf-16")])
def test_lines_that_git_makes_nothing_of(compare, text):
    assert "b.py" in compare({".gitignore": text})


def test_a_linked_ignore_file_is_not_followed(compare, tmp_path):
    (tmp_path / ".gitignore").symlink_to("elsewhere")
    assert len(compare({"elsewhere": "*\n"})) == len(FILES)


def test_a_tracked_file_is_taken_and_its_ignored_neighbours_are_not(compare):
    ignores = {".gitignore": "a/\n*.py\n", "a/b/.gitignore": "!*.py\n"}
    assert compare(ignores, ["a/b/é.py", "b.py"]) == ["a/b/é.py", "b.py"]


def git(folder, *words):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *author, *words], cwd=folder, check=True, capture_output=True)


def found(resolver, *paths, **options):
    return [display_name(path) for path in discover(paths, resolver, **options)]


def test_tracked_files_of_a_submodule_and_below_the_root(tree, tmp_path, monkeypatch):
    names = ["src/models/m.py", "src/models/new.py", "vendor/lib/gen.py", "vendor/lib/m.py"]
    ignores = {".gitignore": "models/\nvendor/\n", "vendor/lib/.gitignore": "gen.py\n"}
    resolver = tree(dict.fromkeys(names, "") | ignores)
    git("vendor/lib", "init")
    git("vendor/lib", "add", "--force", "gen.py")
    git("vendor/lib", "commit", "-m", "Start")
    git(".", "init")
    git(".", "add", "--force", "src/models/m.py", "vendor/lib")
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / ".git/index"))  # as in a hook
    assert found(resolver, ".") == ["src/models/m.py", "vendor/lib/gen.py", "vendor/lib/m.py"]
    assert found(resolver, "src") == ["src/models/m.py"]


def test_git_starts_no_program_that_the_repository_names(tree, tmp_path):
    resolver = tree({".gitignore": "*.py\n", "m.py": ""})
    git(".", "init")
    git(".", "add", "--force", "m.py")
    git(".", "config", "core.fsmonitor", "touch started")
    assert found(resolver, ".") == ["m.py"]
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("fault", ["git cannot be run", "index file"])
def test_a_git_that_cannot_answer_is_named(tree, tmp_path, monkeypatch, fault):
    resolver = tree({".gitignore": "gen*\n", "m.py": "", "gen.py": "", "gen2.py": ""})
    git(".", "init")
    if fault == "index file":
        (tmp_path / ".git/index").write_text("damaged")
    else:
        monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    warnings = []
    assert found(resolver, ".", warn=warnings.append) == ["m.py"]
    assert [fault in each for each in warnings] == [True]


def test_what_pip_builds_is_left_out_unless_it_is_tracked_or_named(tree):
    copies = ["build/lib.linux-x86_64/a.py", "build/lib/pkg/a.py", "build/lib/pkg/b.py"]
    own = ["build/library/a.py", "build/make.py", "lib/a.py"]
    resolver = tree(dict.fromkeys(copies + own, ""))
    assert found(resolver, ".") == own
    assert found(resolver, "build/lib") == copies[1:]
    git(".", "init")
    git(".", "add", copies[1])
    assert found(resolver, ".") == [copies[1], *own]
    assert found(tree({"gradlint.toml": "exclude = []"}), ".") == copies + own
