"""Times commands, and prints each figure beside its target."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from linting import CHECK

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cpu: float
    """Seconds, those of child processes included."""
    wall: float
    megabytes: float
    """The peak of the largest process."""
    output: bytes


def measure(
    command: Sequence[str | Path], cwd: Path, *, statuses: Sequence[int] = (0,), **variables: str
) -> Cost:
    environment = os.environ | variables
    # An installed program has its bytecode, and does not compile itself at every start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        complaints = errors.read().decode(errors="replace")
        if process.returncode not in statuses or "Traceback" in complaints:
            sys.exit(f"{complaints[-2000:]}\n{command[:4]} exited {process.returncode}")
        megabytes = usage.ru_maxrss * _MAXRSS_UNIT / 1e6
        return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, out.read())


def gradlint(cwd: Path, *arguments: str | Path, cache: Path | None = None, jobs: int = 1) -> Cost:
    """Time a check. Without `cache` it is a first run: it finds an empty cache, and fills it."""
    command = [*CHECK, "--output-format=concise", f"--jobs={jobs}", *arguments]
    with tempfile.TemporaryDirectory() as empty:
        cost = measure(command, cwd, statuses=(0, 1), GRADLINT_CACHE_DIR=str(cache or empty))
    if skipped := [line for line in cost.output.splitlines() if b" GRD001 " in line]:
        sys.exit(f"not analysed: {skipped[0].decode()}")
    return cost


@contextmanager
def _one_core() -> Iterator[None]:
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def at_once(long: Callable[[], float], *shorter: Callable[[], float]) -> list[float]:
    """Return the time of one job, and the mean times of others that repeat on its core meanwhile.

    On a shared host a short job can fit into a quiet spell, and a long one cannot. Here all meet
    the same spells.
    """
    with _one_core(), ThreadPoolExecutor(1 + len(shorter)) as pool:
        running = pool.submit(long)

        def repeat(job: Callable[[], float]) -> float:
            times = [job()]
            while not running.done():
                times.append(job())
            return mean(times)

        means = list(pool.map(repeat, shorter))
        return [running.result(), *means]


def at_most(value: float, limit: float) -> str:
    return f"target at most {limit:g}: {'met' if value <= limit else 'MISSED'}"


def at_least(value: float, limit: float) -> str:
    return f"target at least {limit:g}: {'met' if value >= limit else 'MISSED'}"


def show(label: str, figures: str, verdict: str = "") -> None:
    print(f"  {label:<36} {figures}" + (f"  ({verdict})" if verdict else ""), flush=True)
