"""Write every fixture in other words, and count the verdicts that change. Needs the frameworks.

python benchmarks/rewriting.py            the share that is kept, by framework and by kind
python benchmarks/rewriting.py --verbose  each program whose verdict changed too
"""

import argparse
import os
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "rewriting"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from rewritings import CHANGED, KEPT, all_rewritings, outcome, verdict

AIM = 0.95


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ.setdefault("KERAS_BACKEND", "jax")
    by_framework, by_kind = defaultdict(Counter), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        for each in all_rewritings():
            result = outcome(each, Path(folder))
            by_framework[each.framework][result] += 1
            by_kind[each.kind][result] += 1
            if options.verbose and result == CHANGED:
                before, after = (verdict(each.case, it) for it in (each.case.source, each.source))
                print(f"# {each.case.id}, {each.kind}: {before} became {after}\n{each.source}")
    for name, counts in (*by_framework.items(), *by_kind.items()):
        print(f"{name:28}{_share(counts):7.1%}  {dict(counts)}")
    return any(_share(counts) < AIM for counts in by_framework.values())


def _share(counts: Counter) -> float:
    return counts[KEPT] / (counts[KEPT] + counts[CHANGED])


if __name__ == "__main__":
    sys.exit(main())
