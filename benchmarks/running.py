"""What `gradlint run` costs beside a bare run, and beside each framework's own NaN finder.

    python benchmarks/running.py [torch|jax|tensorflow]... [--rounds N]

One process for each way of running stays alive, and they take turns at short bursts of steps. So
whatever else the machine does falls on all alike. A figure is the median, over the rounds, of the
ratio of process CPU time to the bare run's. Growth is the rise of the watched process's memory over
the second half of the steps, less that of the bare one.
"""

import argparse
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

PROGRAM = Path(__file__).with_name("running_steps.py")
OWN_TOOLS = {
    "torch": "detect_anomaly",
    "jax": "jax_debug_nans",
    "tensorflow": "enable_check_numerics",
}
MODELS = ("transformer", "convnet", "mlp")
BURST_SECONDS = 0.4


def burst(process, steps):
    """Return the CPU seconds of some steps, and the resident megabytes after them."""
    process.stdin.write(f"{steps}\n")
    process.stdin.flush()
    seconds, megabytes = process.stdout.readline().split()
    return float(seconds), float(megabytes)


def measure(framework, model, rounds):
    script = [str(PROGRAM), framework, model]
    commands = {
        "bare": [sys.executable, *script],
        "gradlint": [sys.executable, "-m", "gradlint", "run", "--python", sys.executable, *script],
        "own": [sys.executable, *script, "--own-tool"],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(subprocess.Popen(command, **pipes))
            for name, command in commands.items()
        }
        for process in processes.values():
            burst(process, 8)
        steps = max(4, round(8 * BURST_SECONDS / burst(processes["bare"], 8)[0]))
        results = [
            {name: burst(process, steps) for name, process in processes.items()}
            for _ in range(rounds + 1)
        ][1:]
    if processes["gradlint"].returncode:
        sys.exit(f"gradlint run exited with {processes['gradlint'].returncode}")

    def ratio(name):
        return statistics.median(each[name][0] / each["bare"][0] for each in results)

    def rise(name):
        return results[-1][name][1] - results[rounds // 2][name][1]

    step = statistics.median(each["bare"][0] for each in results) / steps
    later = steps * (rounds - 1 - rounds // 2)
    return (
        f"| {framework} | {model} | {step * 1000:.2f} | {ratio('gradlint'):.2f} "
        f"| {ratio('own'):.2f} `{OWN_TOOLS[framework]}` "
        f"| {rise('gradlint') - rise('bare'):+.0f} MB in {later:,} steps |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("frameworks", nargs="*", metavar="FRAMEWORK")
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    print("| Framework | Model | Bare step, ms | `gradlint run` | Its own tool | Growth |")
    print("|---|---|--:|--:|--:|--:|")
    for framework in options.frameworks or OWN_TOOLS:
        for model in options.model or MODELS:
            print(measure(framework, model, options.rounds), flush=True)


if __name__ == "__main__":
    main()
