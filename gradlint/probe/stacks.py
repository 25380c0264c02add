"""Call stacks: cheap to take at every operation, and turned into lines only after a failure."""

from __future__ import annotations

import dis
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import Any

from .observation import Frame

Site = tuple[CodeType, int]
"""Code and the offset of its current instruction. A frame would keep its locals alive."""
Stack = tuple[Site, ...]
"""Innermost first."""

_PROBE = str(Path(__file__).parent)
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]")
_FRAMEWORK = re.compile(r"-packages[\\/](?:torch|jax|jaxlib|tensorflow|keras|tf_keras|numpy)[\\/]")
_GENERATED = re.compile(r"^<(?!ipython-input)|__autograph_generated_file")


def here(until: CodeType | None = None, skip: int = 0) -> Stack:
    """Return the caller's stack, up to the innermost call of `until`."""
    frame: FrameType | None = sys._getframe(skip + 1)
    stack = []
    while frame is not None and (code := frame.f_code) is not until:
        stack.append((code, frame.f_lasti))
        frame = frame.f_back
    return tuple(stack)


def stack_of(error: BaseException) -> Stack:
    return tuple((each.tb_frame.f_code, each.tb_lasti) for each in _entries(error))


def locals_of(error: BaseException) -> Iterator[Any]:
    """Yield what the frames of an exception hold: the innermost first, and there the newest."""
    for entry in _entries(error):
        for value in reversed(list(entry.tb_frame.f_locals.values())):
            yield from value if type(value) is tuple else (value,)


def _entries(error: BaseException) -> list[TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries[::-1]


def user_frames(stack: Stack) -> list[Frame]:
    """Return the user's own frames. A program that is installed as a whole counts as theirs."""
    own = [each for each in stack if is_users(each[0].co_filename)]
    return [_frame(*each) for each in own or _outside_frameworks(stack)]


def site(stack: Stack) -> Site | None:
    """Return the innermost frame of the user's, as a key."""
    return next((each for each in stack if is_users(each[0].co_filename)), None)


def is_called_by_user(stack: Stack) -> bool:
    """Whether the user's code asked the framework for this, with no other library in between."""
    return any(is_users(code.co_filename) for code, _ in _outside_frameworks(stack)[:1])


@cache
def is_users(file: str) -> bool:
    return not (_is_machinery(file) or is_installed(file))


def is_installed(file: str) -> bool:
    return bool(_INSTALLED.search(file)) or str(Path(file).parent) == sysconfig.get_path("scripts")


def name_of(value: object, frames: Iterable[FrameType]) -> str:
    """Return what the user's code calls an object."""
    for frame in frames:
        # That of Keras calls the parts of a batch `x`, `y` and `sample_weight`.
        if is_users(frame.f_code.co_filename) or frame.f_code.co_name == "train_step":
            for name, held in frame.f_locals.items():
                if held is value:
                    return name
    return ""


def live_frames() -> list[FrameType]:
    frames = [sys._getframe(1)]
    while caller := frames[-1].f_back:
        frames.append(caller)
    return frames


def _outside_frameworks(stack: Stack) -> Stack:
    return tuple(
        (code, offset)
        for code, offset in stack
        if not _is_machinery(code.co_filename) and not _FRAMEWORK.search(code.co_filename)
    )


@cache
def _is_machinery(file: str) -> bool:
    is_standard = file.startswith(sysconfig.get_path("stdlib")) and not _INSTALLED.search(file)
    return is_standard or file.startswith(_PROBE) or bool(_GENERATED.search(file))


def _frame(code: CodeType, offset: int) -> Frame:
    if hasattr(code, "co_positions"):
        line, end_line, column, end_column = next(islice(code.co_positions(), offset // 2, None))
        if line and end_line and column is not None and end_column is not None:
            return Frame(code.co_filename, line, end_line, column, end_column)
    lines = [line for start, line in dis.findlinestarts(code) if start <= offset and line]
    line = lines[-1] if lines else code.co_firstlineno
    return Frame(code.co_filename, line, line, -1, -1)
