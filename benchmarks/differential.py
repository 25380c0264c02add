"""Holds the analyser to its five properties on generated programs, run in the real frameworks.

Exits with 1 if a disagreement falls in none of the named classes.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "differential"))

from differential_campaign import Tally, check_by_running, generate
from differential_outcomes import Excuse, Property
from framework_runners import runner_for
from program_vocabulary import FRAMEWORKS, Vocabulary
from property_invariance import check_invariance


def run(framework: str, count: int, seed: int) -> Tally:
    runner, tally = runner_for(framework), Tally()
    programs = generate(Vocabulary(framework, runner.accepts), count, seed)
    for program in programs:
        tally.add(program, check_by_running)
        tally.add(program, check_invariance)
    spellings = {part.spelling for each in programs for part in each.term.walk() if part.operands}
    print(f"\n{framework} {runner.version}: {len(programs)} programs, {len(spellings)} spellings")
    for property_ in Property:
        faults = sum(each is property_ for each, _ in tally.faults)
        print(f"  {property_}: {tally.checks[property_]} checks, {faults} programs at fault")
        for excuse in Excuse:
            if excused := tally.excused[property_, excuse]:
                print(f"    {excused:5}  {excuse.value}")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framework", choices=FRAMEWORKS, action="append", help="default: all")
    parser.add_argument("--programs", type=int, default=3000, help="for each framework")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=10, help="how many faults to reduce and print")
    arguments = parser.parse_args()
    failed = False
    for framework in arguments.framework or FRAMEWORKS:
        tally = run(framework, arguments.programs, arguments.seed)
        failed = failed or bool(tally.faults)
        for report in tally.reports(arguments.show):
            print(f"\n{report}")
        sys.stdout.flush()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
