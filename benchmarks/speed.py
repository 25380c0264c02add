"""Print gradlint's speed as ratios to peers that are timed in the same run.

python benchmarks/speed.py                          every section
python benchmarks/speed.py file server              some sections
python benchmarks/speed.py cold --packages optax    a smaller corpus

Each figure is the best of --repeats, unless it says otherwise. Use an otherwise idle machine.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median

from releases import CORPUS, packages
from speed_scaling import scaling
from speed_server import server
from speed_timing import Cost, at_least, at_most, at_once, gradlint, measure, show

SECTIONS = ("cold", "jobs", "cached", "peers", "file", "server", "scaling")
TORCHFIX = "torchfix==0.7.0"
# Modules of ordinary length: the first has nothing to report, and the second has a fix to offer.
TYPICAL_FILES = ("losses/triplet_margin_loss.py", "losses/large_margin_softmax_loss.py")
# A start-up is short, so it takes more runs to see through the noise.
STARTS_PER_REPEAT = 5
PARSE_ALL = """
import sys, time, pathlib, {module}
texts = [path.read_bytes() for top in sys.argv[1:] for path in pathlib.Path(top).rglob("*.py")]
start = time.process_time()
for text in texts:
    {module}.{function}(text)
print(time.process_time() - start)
"""

Folders = tuple[Path, ...]


def best(repeats: int, *runs: Callable[[], Cost]) -> list[Cost]:
    """Take turns, so that a slow spell of the machine falls on every contender alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [fastest(costs) for costs in zip(*rounds, strict=True)]


def fastest(costs: tuple[Cost, ...]) -> Cost:
    cpu, wall, megabytes, outputs = zip(*costs, strict=True)
    return Cost(min(cpu), min(wall), max(megabytes), outputs[0])


def bare_parse(folders: Folders, module: str = "ast", function: str = "parse") -> Cost:
    """Count only the parsing: neither start-up nor reading."""
    script = PARSE_ALL.format(module=module, function=function)
    cost = measure([sys.executable, "-c", script, *folders], CORPUS)
    return cost._replace(cpu=float(cost.output))


def on_one_core(run: Callable[[], Cost], folders: Folders) -> float:
    whole, parse = at_once(lambda: run().cpu, lambda: bare_parse(folders).cpu)
    return whole / parse


def ruff(folders: Folders) -> Cost:
    flags = ["--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero"]
    command = [sys.executable, "-m", "ruff", "check", *flags, "--output-format=concise"]
    return measure([*command, *folders], CORPUS)


def against(cost: Cost, base: Cost) -> str:
    return f"{cost.cpu:7.3f} s, {cost.cpu / base.cpu:.2f} times"


def sameness(one: Cost, other: Cost) -> str:
    return "identical" if one.output == other.output else "DIFFERENT"


def show_memory(cost: Cost) -> None:
    show("peak memory of a process", f"{cost.megabytes:.0f} MB", at_most(cost.megabytes, 500))


class WholeCorpus:
    """The sections that share the cold run."""

    def __init__(self, folders: Folders, repeats: int) -> None:
        self._folders = folders
        self._repeats = repeats
        self._check = partial(gradlint, CORPUS, *folders)
        self._cold_and_peers = cache(self._time_cold_and_peers)

    def _time_cold_and_peers(self) -> list[Cost]:
        peers = (partial(peer, self._folders) for peer in (bare_parse, ruff))
        return best(self._repeats, self._check, *peers)

    def cold(self) -> None:
        print(f"A cold run over {len(self._folders)} packages against ast.parse: CPU time")
        cold, parse, peer = self._cold_and_peers()
        show("ast.parse", against(parse, parse))
        show("Ruff", against(peer, parse))
        show("gradlint", against(cold, parse), at_most(cold.cpu / parse.cpu, 5))
        show_memory(cold)
        if hasattr(os, "sched_setaffinity"):
            ratios = sorted(on_one_core(self._check, self._folders) for _ in range(self._repeats))
            figures = (
                f"{median(ratios):.2f} times, the median of {ratios[0]:.2f} to {ratios[-1]:.2f}"
            )
            show("gradlint, both at once on one core", figures, at_most(median(ratios), 5))

    def jobs(self) -> None:
        print("Two jobs against one: wall time")
        one = self._cold_and_peers()[0]
        [two] = best(self._repeats, partial(self._check, jobs=2))
        gain = one.wall / two.wall
        figures = f"{one.wall:.2f} s / {two.wall:.2f} s = {gain:.2f} times"
        show("speed-up", figures, at_least(gain, 1.6))
        show("output", sameness(one, two))
        show_memory(two)

    def cached(self) -> None:
        print("An unchanged tree against the cold run: CPU time")
        cold = self._cold_and_peers()[0]
        with tempfile.TemporaryDirectory() as folder:
            self._check(cache=Path(folder), jobs=os.cpu_count())
            [warm] = best(self._repeats, partial(self._check, cache=Path(folder)))
        percent = 100 * warm.cpu / cold.cpu
        figures = f"{warm.cpu:.2f} s / {cold.cpu:.2f} s = {percent:.1f}%"
        show("cached", figures, at_most(percent, 10))
        show("output", sameness(cold, warm))


def install_torchfix(folder: Path) -> Path:
    """It pins an old LibCST, so it needs an environment of its own."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-qq", TORCHFIX], check=True)
    return folder / "bin/torchfix"


def peers(gpytorch: Path, repeats: int) -> None:
    print("Peers on gpytorch against ast.parse: CPU time")
    folders = (gpytorch,)
    with tempfile.TemporaryDirectory() as scratch:
        command = [install_torchfix(Path(scratch)), "--jobs=1", gpytorch]
        runs = {
            "ast.parse": partial(bare_parse, folders),
            "Ruff": partial(ruff, folders),
            "LibCST, parse only": partial(bare_parse, folders, "libcst", "parse_module"),
            "TorchFix": partial(measure, command, CORPUS, statuses=(0, 1)),
            "gradlint": partial(gradlint, CORPUS, gpytorch),
        }
        costs = dict(zip(runs, best(repeats, *runs.values()), strict=True))
    for name, cost in costs.items():
        show(name, against(cost, costs["ast.parse"]))
    lead = costs["TorchFix"].cpu / costs["gradlint"].cpu
    show("gradlint's lead over TorchFix", f"{lead:.1f} times", at_least(lead, 20))


def one_file(package: Path, repeats: int) -> None:
    print('One file, start-up included, against python -c "import libcst": CPU time')
    importing = partial(measure, [sys.executable, "-c", "import libcst"], package)
    for name in TYPICAL_FILES:
        check = partial(gradlint, package, name)
        with tempfile.TemporaryDirectory() as folder:
            cached = partial(check, cache=Path(folder))
            found = cached().output.count(b" GRD")
            base, cold, warm = best(repeats * STARTS_PER_REPEAT, importing, check, cached)
        show(name, f"{len((package / name).read_bytes().splitlines())} lines, {found} findings")
        show("  import libcst", against(base, base))
        show("  cold", against(cold, base), at_most(cold.cpu / base.cpu, 1.7))
        show("  cached", against(warm, base), at_most(warm.cpu / base.cpu, 1))


def parse_options(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--packages", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def main() -> None:
    released = {folder.name.rpartition("-")[0]: folder for folder in packages()}
    options = parse_options(list(released))
    corpus = WholeCorpus(tuple(released[name] for name in options.packages), options.repeats)
    metric_learning = released["pytorch-metric-learning"] / "pytorch_metric_learning"
    sections = {
        "cold": corpus.cold,
        "jobs": corpus.jobs,
        "cached": corpus.cached,
        "peers": partial(peers, released["gpytorch"], options.repeats),
        "file": partial(one_file, metric_learning, options.repeats),
        "server": partial(server, released["kornia"], options.repeats),
        "scaling": partial(scaling, options.repeats),
    }
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for name in options.sections or SECTIONS:
        sections[name]()


if __name__ == "__main__":
    main()
