import os
import subprocess

from gradlint.config.discovery import discover
from gradlint.source import display_name


def found(resolver, *paths, **options):
    return [display_name(path) for path in discover(paths or ["."], resolver, **options)]


def empty(*names):
    return dict.fromkeys(names, "")


def test_python_files_and_notebooks_in_order(tree, tmp_path):
    resolver = tree(
        empty("b.py", "a/n.ipynb", ".hidden/é.py", "c.txt", "d.pyi", "._b.py", "script")
    )
    os.mkfifo(tmp_path / "pipe.py")
    assert found(resolver) == [".hidden/é.py", "a/n.ipynb", "b.py"]
    assert found(resolver, "script", "missing.py", "a", "a/../a") == [
        "a/n.ipynb",
        "missing.py",
        "script",
    ]


def test_environments_are_skipped_unless_named(tree):
    files = empty("e/pyvenv.cfg", "e/m.py", "c/conda-meta/x", "c/m.py", "x/site-packages/p/m.py")
    resolver = tree(files | empty("m.py", ".ipynb_checkpoints/n.ipynb"))
    assert found(resolver) == ["m.py"]
    assert found(resolver, "e", "x/site-packages/p") == ["e/m.py", "x/site-packages/p/m.py"]


def test_links(tree, tmp_path):
    resolver = tree(empty("p/real.py", "outside.py"))
    links = {"loop": "..", "a.py": "real.py", "self.py": "self.py", "gone.py": "no"}
    for name, target in (links | {"in.py": "../outside.py"}).items():
        (tmp_path / "p" / name).symlink_to(target)
    assert found(resolver, "p") == ["p/in.py", "p/real.py"]


def test_ignore_files_are_read_as_git_reads_them(tree, tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    ignores = {
        ".gitignore": "\ufeffgen_*.py\r\n/top.py\r\nout/\r\n!out/kept.py\r\ndeep/**/x.py\r\nbad\\",
        "sub/.gitignore": "!gen_kept.py\nlocal.py\ndata/*\n!data/keep.py",
        ".git/info/exclude": "private.py",
    }
    names = ["gen_a.py", "gen_kept.py", "top.py", "out/kept.py", "deep/a/b/x.py", "deep/y.py"]
    names += ["local.py", "private.py", "data/a.py", "data/keep.py"]
    resolver = tree(ignores | empty(*names, *(f"sub/{name}" for name in names)))
    command = ["git", "-c", "core.excludesFile=", "ls-files", "-o", "--exclude-standard", "*.py"]
    expected = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "sub/gen_kept.py" in expected
    assert found(resolver) == expected
    assert found(resolver, "sub") == [name for name in expected if name.startswith("sub/")]
    assert found(resolver, "sub/out", "top.py") == ["sub/out/kept.py", "top.py"]


def test_exclude_replaces_the_defaults_and_extend_exclude_adds(tree):
    files = empty("dist/m.py", "gen/m.py", "src/gen/m.py", "src/a_pb2.py")
    assert found(tree(files | {"gradlint.toml": "exclude = ['gen']"})) == [
        "dist/m.py",
        "src/a_pb2.py",
    ]
    resolver = tree({"gradlint.toml": "extend-exclude = ['./gen']"}, exclude=["*_pb2.py"])
    assert found(resolver) == ["src/gen/m.py"]


def test_named_paths_are_checked_unless_exclusion_is_forced(tree):
    files = empty("gen/m.py", "gen/a_pb2.py", "venv/m.py", "m.py", "gen/own/m.py")
    settings = {
        "gradlint.toml": "extend-exclude = ['gen', '*_pb2.py']",
        "gen/own/gradlint.toml": "",
    }
    resolver = tree(files | settings)
    assert found(resolver, "gen") == ["gen/m.py", "gen/own/m.py"]
    assert found(resolver, *files) == sorted(files)
    assert found(resolver, *files, "gen", force_exclude=True) == ["m.py"]


def test_an_allow_list_in_the_settings(tree):
    files = empty("src/deep/m.py", "src/n.ipynb", "top.py")
    resolver = tree(files | {"gradlint.toml": "exclude = ['*', '!*/', '!*.py']"})
    assert found(resolver) == ["src/deep/m.py", "top.py"]
    assert found(resolver, "src") == ["src/deep/m.py"]
    assert found(resolver, *files, force_exclude=True) == ["src/deep/m.py", "top.py"]


def test_a_named_folder_is_checked_even_if_all_in_it_is_excluded(tree):
    resolver = tree(empty("gen/m.py", "gen/sub/m.py"), exclude=["gen/**"])
    assert found(resolver) == []
    assert found(resolver, "gen") == ["gen/m.py", "gen/sub/m.py"]
    assert found(resolver, "gen/sub") == ["gen/sub/m.py"]
