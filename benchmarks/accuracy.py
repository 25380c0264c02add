"""Print the accuracy figures: known bugs, labelled sites, and a sample of real findings.

python benchmarks/accuracy.py            the figures
python benchmarks/accuracy.py --verbose  each miss and false report too
python benchmarks/accuracy.py --draw     the sampled findings that have no label yet
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from corpus import CORPUS, DATA, packages, release
from linting import findings

SEED = 2026
# A finding on a long expression counts for its first lines only.
LONGEST_SPAN = 12
TIERS = {"default": (), "--strict": ("--strict",)}


def rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


class Reported:
    """The lines of some files on which a finding, or the operation that it names, lies."""

    def __init__(self, files: set[Path], flags: tuple[str, ...]) -> None:
        self._spans = defaultdict(list)
        for finding in findings(files, *flags):
            for place in (finding, finding["operation"]):
                first, last = place["location"]["row"], place["end_location"]["row"]
                span = (first, min(last, first + LONGEST_SPAN))
                self._spans[CORPUS / place["filename"]].append(span)

    def touches(self, path: Path, first: int, last: int) -> bool:
        return any(start <= last and end >= first for start, end in self._spans[path])


def score_bugs(flags: tuple[str, ...], explain) -> str:
    bugs = rows("bugs.jsonl")
    old = [release(bug["package"], bug["buggy"]) / bug["path"] for bug in bugs]
    new = [release(bug["package"], bug["fixed"]) / bug["fixed_path"] for bug in bugs]
    reported = Reported({*old, *new}, flags)
    found = quiet = complete = 0
    for bug, buggy, fixed in zip(bugs, old, new, strict=True):
        if reported.touches(buggy, *bug["lines"]):
            found += 1
        else:
            explain(f"missed {bug['id']} ({bug['needs']})")
        if bug["fix_is_complete"]:
            complete += 1
            if reported.touches(fixed, *bug["fixed_lines"]):
                explain(f"still reported {bug['id']}")
            else:
                quiet += 1
    return f"bugs found {found}/{len(bugs)}, complete fixes quiet {quiet}/{complete}"


def score_sites(flags: tuple[str, ...], explain) -> str:
    sites = rows("sites.jsonl")
    paths = [release(site["package"], site["version"]) / site["path"] for site in sites]
    reported = Reported(set(paths), flags)
    hits, totals = Counter(), Counter(site["label"] for site in sites)
    for site, path in zip(sites, paths, strict=True):
        hit = reported.touches(path, site["line"], site["line"])
        hits[site["label"]] += hit
        if site["label"] == ("safe" if hit else "hazard"):
            explain(f"{'noise' if hit else 'missed'} {site['path']}:{site['line']}")
    return ", ".join(
        f"{kind} sites reported {hits[kind]}/{totals[kind]}" for kind in ("hazard", "safe")
    )


def identity(finding: dict) -> tuple:
    return finding["filename"], *finding["location"].values(), finding["code"]


def other_packages() -> list[Path]:
    """Return one release of each library that has a known bug and is not among the eight."""
    whole = {folder.name.rpartition("-")[0] for folder in packages()}
    versions = {bug["package"]: bug["fixed"] for bug in rows("bugs.jsonl")}
    return [release(*each) for each in versions.items() if each[0] not in {*whole, "jax"}]


SAMPLES = {"the eight packages": (packages, 100), "other packages": (other_packages, 60)}


def draw(name: str) -> tuple[list[dict], int]:
    """Return the sample, and the number of findings that it is drawn from."""
    left_out = ("substrates", "tests", "test", "*_test.py", "test_*.py")
    folders, size = SAMPLES[name]
    found = findings(folders(), *(f"--exclude={pattern}" for pattern in left_out))
    return random.Random(SEED).sample(sorted(found, key=identity), size), len(found)


def score_sample(name: str, explain) -> str:
    labels = {identity(row): row for row in rows("precision.jsonl")}
    sample, population = draw(name)
    tally = Counter()
    for finding in sample:
        row = labels.get(identity(finding), {"label": "unlabelled", "why": ""})
        tally[row["label"]] += 1
        if row["label"] != "real":
            explain(f"{row['label']} {identity(finding)}: {row['why']}")
    counts = ", ".join(f"{count} {label}" for label, count in tally.most_common())
    return f"{len(sample)} of {population} default findings in {name}: {counts}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--draw", action="store_true")
    options = parser.parse_args()
    if options.draw:
        labelled = set(map(identity, rows("precision.jsonl")))
        for finding in sorted((each for name in SAMPLES for each in draw(name)[0]), key=identity):
            if identity(finding) not in labelled:
                keys = ("filename", "location", "end_location", "code", "operation")
                print(json.dumps({key: finding[key] for key in keys}))
        return
    explain = (lambda line: print(f"    {line}")) if options.verbose else (lambda line: None)
    for tier, flags in TIERS.items():
        print(f"{tier}: {score_bugs(flags, explain)}")
        print(f"{tier}: {score_sites(flags, explain)}")
    for name in SAMPLES:
        print(score_sample(name, explain))


if __name__ == "__main__":
    main()
