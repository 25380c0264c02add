"""How many default findings of the eight packages `gradlint prove` builds and confirms.

python benchmarks/proofs.py [--keep FOLDER] [FILE...]
"""

import argparse
import contextlib
import gc
import io
import os
import re
import sys
import warnings
from collections import Counter
from pathlib import Path

from releases import CORPUS, packages

from gradlint import Settings
from gradlint.engine import Project
from gradlint.prove import NoProof, build_proof, read_verdict, targets_in
from gradlint.source import UnreadableSource, read_source
from gradlint.source.stack import with_deep_stack


def default_targets(files, project):
    for path in files:
        with contextlib.suppress(UnreadableSource):
            for target in targets_in(read_source(path), Settings(), project):
                if not target.owned.is_low and re.match("GRD[1-4]", target.owned.rule.code):
                    yield target


def build_all(files):
    """Return a proof, or the reason that there is none, for each finding."""
    project, built = Project(), []
    for target in default_targets(files, project):
        title = target.title.removeprefix(f"{CORPUS}/")
        try:
            built.append((title, build_proof(target, project)))
        except NoProof as error:
            built.append((title, error))
    return built


def run_here(script):
    """Return why a script does not confirm, or None. Its framework is imported once for all."""
    output, status, paths = io.StringIO(), 0, (sys.path, sys.meta_path)
    try:
        with contextlib.redirect_stdout(output), warnings.catch_warnings(action="ignore"):
            exec(compile(script, "proof.py", "exec"), {"__name__": "__main__"})
    except SystemExit as end:
        status = end.code
    except Exception as error:
        return f"The script failed: {type(error).__name__}: {str(error)[:200]}"
    finally:
        sys.path, sys.meta_path = paths
    verdict = read_verdict(status, output.getvalue())
    if verdict is None:
        return f"The script ended with status {status} and no verdict."
    return None if verdict.is_confirmed else verdict.conclusion


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "0 of 0"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path, help="default: the eight packages")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the scripts here")
    arguments = parser.parse_args()
    gc.set_threshold(100_000, 5, 5)  # as the command does
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(
        "KERAS_BACKEND", "jax"
    )  # TensorFlow may import Keras before a script does
    files = arguments.files or [path for each in packages() for path in sorted(each.rglob("*.py"))]
    counts, frameworks = Counter(), Counter()
    for title, proof in with_deep_stack(lambda: build_all(files)):
        counts["findings"] += 1
        if isinstance(proof, NoProof):
            print(f"not built      {title}: {proof}")
            continue
        if arguments.keep:
            arguments.keep.mkdir(parents=True, exist_ok=True)
            name = re.sub(r"\W+", "_", title).strip("_")
            (arguments.keep / f"{name}.py").write_text(proof.script, encoding="utf-8")
        counts["built"] += 1
        failure = run_here(proof.script)
        if proof.fixed_in:
            counts["older"] += 1
            counts["older confirmed"] += failure is None
            continue
        frameworks[proof.framework] += 1
        counts["confirmed"] += failure is None
        if failure:
            print(f"not confirmed  {title}: {failure}", flush=True)
    print(f"\nDefault 1xx to 4xx findings: {counts['findings']}")
    print(f"Script built: {share(counts['built'], counts['findings'])}")
    print(f"Only for older versions: {counts['older']} ({counts['older confirmed']} confirm here)")
    print(f"Confirmed, of the others: {share(counts['confirmed'], frameworks.total())}")
    print("The others by framework:", ", ".join(f"{name} {n}" for name, n in frameworks.items()))
    loaded = [name for name in ("torch", "jax", "tensorflow", "keras") if name in sys.modules]
    print("Versions:", ", ".join(f"{name} {sys.modules[name].__version__}" for name in loaded))


if __name__ == "__main__":
    main()
