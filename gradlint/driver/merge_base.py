"""Finds the commit at which a branch began, and writes its sources into a folder of their own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import NamedTuple

from gradlint.config.discovery import SUFFIXES
from gradlint.config.git import SUBMODULE_MODE, GitError, git
from gradlint.outline.extent import Extent, TooLarge
from gradlint.settings import ConfigError

_LINK_MODE = "120000"
# Settings and packaging files tell where a project starts, and what it exports.
_READ_SUFFIXES = (*SUFFIXES, ".toml", ".cfg")


class MergeBase(NamedTuple):
    root: Path
    commit: str

    @classmethod
    def with_revision(cls, revision: str) -> MergeBase:
        """Ask the repository of the working directory, or raise a ConfigError."""
        try:
            answer = git(Path.cwd(), "rev-parse", "--is-shallow-repository", "--show-toplevel")
        except GitError as error:
            raise ConfigError(f"--new-from-rev needs a git repository ({error}).") from None
        is_shallow, _, top = answer.removesuffix("\n").partition("\n")
        root = Path(top).resolve()
        tip = _answer(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if commit := tip and _answer(root, "merge-base", "HEAD", tip):
            return cls(root, commit)
        raise ConfigError(f"--new-from-rev: {_lack(revision, bool(tip), is_shallow == 'true')}")

    def write_sources(self, folder: Path) -> list[Path]:
        """Return the paths of the files written, relative to the root."""
        try:
            written = [path.relative_to(folder) for path in _export(self.root, self.commit, folder)]
            _copy_ignored(self.root, folder)
        except GitError as error:
            raise ConfigError(f"--new-from-rev cannot read {self.commit}: {error}") from None
        return [each for each in written if each.suffix.lower() in SUFFIXES]


def _answer(root: Path, *arguments: str) -> str | None:
    with suppress(GitError):
        return git(root, *arguments).strip()
    return None


def _lack(revision: str, is_known: bool, is_shallow: bool) -> str:
    problem = (
        f"HEAD has no commit in common with `{revision}`"
        if is_known
        else f"git knows no commit `{revision}`"
    )
    if not is_shallow:
        return f"{problem}." if is_known else f"{problem}. Check the name, or fetch it."
    # Such a clone usually follows one branch, so a plain fetch would not bring another.
    branches = "" if is_known else " '+refs/heads/*:refs/remotes/origin/*'"
    name = "" if is_known or "/" in revision else f" A branch is then called `origin/{revision}`."
    return f"{problem} in this shallow clone. Run `git fetch --unshallow origin{branches}`.{name}"


def _export(repository: Path, commit: str, folder: Path) -> Iterator[Path]:
    """A checkout would write an index, and run the hooks and filters that the repository names."""
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    blobs, links = [], {}
    for line in git(repository, "ls-tree", "-r", "-z", commit).split("\0")[:-1]:
        details, _, name = line.partition("\t")
        mode, kind, identity = details.split()
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            continue
        if mode == SUBMODULE_MODE and (repository / name / ".git").exists():
            with suppress(GitError):  # It lacks the old commit, so its findings count as new.
                yield from _export(repository / name, identity, folder / name)
        elif mode == _LINK_MODE or (kind == "blob" and name.lower().endswith(_READ_SUFFIXES)):
            blobs.append((folder / name, identity, mode == _LINK_MODE))
    contents = _contents(repository, [identity for _, identity, _ in blobs])
    for (path, _, is_link), content in zip(blobs, contents, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_link:
            links[path] = os.fsdecode(content)
        else:
            path.write_bytes(content)
            yield path
    for path, target in links.items():  # Last, so that nothing is written through one.
        with suppress(OSError):
            path.symlink_to(target)


def _contents(repository: Path, identities: list[str]) -> Iterator[bytes]:
    with TemporaryFile() as batch:  # Notebooks can add up to more than the memory holds.
        git(repository, "cat-file", "--batch", stdin="\n".join(identities), into=batch)
        batch.seek(0)
        for identity in identities:
            size = batch.readline().split()[-1]
            if not size.isdigit():
                raise GitError(f"the object {identity} is missing.")
            yield batch.read(int(size) + 1)[:-1]


def _copy_ignored(root: Path, folder: Path) -> None:
    """What git ignores, such as generated code, is no part of a change, and so on both sides."""
    listed = git(
        root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"
    )
    ignored = {root / name for name in listed.split("\0")[:-1]}
    with suppress(TooLarge):
        for path in (Path(name) for name, is_file in Extent(str(root)).entries() if is_file):
            copy = folder / path.relative_to(root)
            if not ignored.isdisjoint((path, *path.parents)) and not os.path.lexists(copy):
                with suppress(OSError):
                    if copy.resolve().is_relative_to(folder):
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(path, copy)
