"""The packages and repositories that the benchmarks read: downloaded, and never imported."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

DATA = Path(__file__).parent / "data"
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CORPUS = Path(os.environ.get("GRADLINT_CORPUS", _USER_CACHE / "gradlint-corpus")).resolve()


def release(package: str, version: str) -> Path:
    """Return a folder that holds the Python files of one release."""
    folder = CORPUS / f"{package}-{version}"
    if not folder.is_dir():
        CORPUS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CORPUS) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "-d", scratch]
            flags = ["--only-binary", ":all:", "--ignore-requires-python"]
            subprocess.run([*pip, *flags, f"{package}=={version}"], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                sources = [name for name in wheel.namelist() if name.endswith(".py")]
                wheel.extractall(Path(scratch, "tree"), sources)
            Path(scratch, "tree").rename(folder)
    return folder


def repository(name: str) -> Path:
    """Return a folder that holds one research repository, at the commit that was labelled."""
    folder = CORPUS / "benchmark-repos" / name.replace("/", "+")
    if not folder.is_dir():
        commit = next(row["commit"] for row in _table("repos.tsv") if row["repo"] == name)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CORPUS) as scratch:
            fetch = ["fetch", "--depth=1", f"https://github.com/{name}", commit]
            for command in (["init", "."], fetch, ["checkout", "FETCH_HEAD"]):
                subprocess.run(["git", *command, "--quiet"], cwd=scratch, check=True)
            Path(scratch).rename(folder)
    return folder


def root_of(row: dict) -> Path:
    """Return the folder of the project that a labelled row is about."""
    return repository(row["repo"]) if "repo" in row else release(row["package"], row["version"])


def _table(name: str) -> list[dict]:
    return [*csv.DictReader((DATA / name).read_text().splitlines(), delimiter="\t")]


def packages() -> list[Path]:
    """Return the folders of the eight whole packages."""
    return [release(row["name"], row["version"]) for row in _table("packages.tsv")]


def rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def labelled_packages() -> list[Path]:
    """Return the folders of the 16 packages whose findings are labelled."""
    pinned = {(row["package"], row["version"]) for row in rows("findings.jsonl")}
    return [release(*each) for each in sorted(pinned)]
