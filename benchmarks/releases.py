"""The released packages that the benchmarks read. They are downloaded, and never imported."""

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


def packages() -> list[Path]:
    """Return the folders of the eight whole packages."""
    rows = csv.DictReader((DATA / "packages.tsv").read_text().splitlines(), delimiter="\t")
    return [release(row["name"], row["version"]) for row in rows]


def rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def labelled_packages() -> list[Path]:
    """Return the folders of the 16 packages whose findings are labelled."""
    pinned = {(row["package"], row["version"]) for row in rows("findings.jsonl")}
    return [release(*each) for each in sorted(pinned)]
