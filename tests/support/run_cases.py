"""Reads the `.runs` files that fixtures/README.md describes, and runs them under `watch()`.

As a script it runs some cases in one process, since a framework takes seconds to import:

    python tests/support/run_cases.py torch [NAME...]
"""

import ast
import io
import json
import re
import runpy
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

from fixture_format import FIXTURES, all_cases, read_cases

from gradlint.driver.own_findings import OF_RUNS
from gradlint.driver.registry import load_rules

FOLDER = FIXTURES / "runs"
NAN_RULES = [rule.name for rule in load_rules() if "GRD100" < rule.code < "GRD500"]
# PyTorch guards against these, or raises. It shows the others, since it is the fastest.
_IN_JAX = ("norm-at-zero", "angle-at-origin", "singular-matrix")
_DRIVER = """
from math import inf, nan
from autodiff import runtime
from fixture_format import Data
runtime({framework!r}).differentiator(entry, "eager")(*{arguments!r}, dtype={dtype!r})
"""
_HEADER = re.compile(r'^## ([\w-]+): (\w+)(?: ([\d*]+) ([\w*-]+))?(?: "(.*)")?\n', re.MULTILINE)


class RunCase(NamedTuple):
    name: str
    phase: str
    step: str | None
    rule: str | None
    says: str | None
    text: str

    @property
    def line(self):
        lines = enumerate(self.text.splitlines(), 1)
        return next((number for number, line in lines if line.endswith("# here")), None)


def read_runs(kind):
    if kind == "rules":
        examples = [_example(rule) for rule in load_rules() if rule.code.startswith(OF_RUNS)]
        return [_observing(_first_hazard(rule)) for rule in NAN_RULES] + examples
    if kind.startswith("hazards-"):
        hazards = (case for case in all_cases() if _is_runnable(case))
        return [_observing(case) for case in hazards if kind == f"hazards-{case.framework}"]
    prelude, *parts = _HEADER.split((FOLDER / f"{kind}.runs").read_text())
    return [RunCase(*parts[at : at + 5], prelude + parts[at + 5]) for at in range(0, len(parts), 6)]


def read_all(kinds):
    """Read kinds that commas part. A case of a later one has its kind before its name."""
    first, *others = kinds.split(",")
    named = [it._replace(name=f"{kind}-{it.name}") for kind in others for it in read_runs(kind)]
    return read_runs(first) + named


def _example(rule):
    text = re.search(r"(?s)```python\n(.*?)```", rule.explanation())[1]
    return RunCase(f"example-of-{rule.name}", "*", "*", rule.name, None, text)


def _is_runnable(case):
    options = case.options
    is_plain = not (options.probe or options.settings or case.other_files)
    is_eager = not options.only or "eager" in options.only
    is_one = (
        case.kind == "hazard" and len(case.expected) == 1 and case.expected[0].rule in NAN_RULES
    )
    return is_plain and is_one and options.arguments and is_eager and not options.says


def _first_hazard(rule):
    cases = filter(_is_runnable, read_cases(FIXTURES / f"{rule}.cases"))
    framework = "jax" if rule in _IN_JAX else "torch"
    return next(it for it in cases if (it.framework, it.expected[0].rule) == (framework, rule))


def _observing(case):
    """Turn a rule's fixture into a program that takes its gradient at the header's arguments."""
    text = case.source + case.driver
    if not re.search(r"(?m)^(def )?entry\b", text):
        last = [each for each in ast.parse(text).body if hasattr(each, "name")][-1]
        text += f"entry = {last.name}{'()' * isinstance(last, ast.ClassDef)}\n"
    text += _DRIVER.format(
        framework=case.framework, arguments=case.options.arguments, dtype=case.options.dtype
    )
    return RunCase(case.id.replace(":", "-"), "*", "*", case.expected[0].rule, None, text)


def faults(case, seen):
    """Yield how what was seen differs from what a case says."""
    if case.says and case.says not in seen["text"]:
        yield f"it does not say {case.says!r}"
    if case.phase == "sound":
        if seen["findings"] or (seen["text"] and not case.says):
            yield "it is not silent"
        if seen["printed"] != seen["bare"] or not seen["bare"]:
            yield "the output differs from a bare run's"
    elif len(seen["findings"]) != 1:
        yield f"it has {len(seen['findings'])} findings"
    else:
        (found,) = seen["findings"]
        wanted = {"phase": case.phase, "step": case.step, "rule": case.rule}
        for key, value in wanted.items():
            if value not in ("*", str(found[key])):
                yield f"the {key} is not {value}"
        if case.line and case.line not in found["lines"]:
            yield f"the line is not {case.line}"


def run_watched(path):
    from gradlint.report.content import observed_sentence
    from gradlint.running.watch import watching

    printed, errors = io.StringIO(), []
    try:
        with redirect_stdout(printed), watching(keep_going=False) as watched:
            runpy.run_path(str(path), run_name="__main__")
    except (Exception, SystemExit) as error:
        errors = [] if watched.findings or isinstance(error, KeyError) else [repr(error)]
    findings = [
        {
            "rule": it.name,
            "lines": [it.location.row, it.operation.location.row],
            **it.observed._asdict(),
        }
        for it in watched.findings
    ]
    said = [f"{each.message} {observed_sentence(each)}" for each in watched.findings]
    unwatched = [] if watched.saw_gradient or findings else ["nothing was watched"]
    text = "\n".join([*said, *watched.warnings, *errors, *unwatched])
    return {"findings": findings, "text": text, "printed": printed.getvalue()}


def run_all(cases, folder):
    """The bare runs come first, while nothing is patched."""
    paths, bare = {}, {}
    for case in cases:
        paths[case.name] = path = folder / f"{case.name.replace('-', '_')}.py"
        path.write_text(case.text)
        if case.phase == "sound":
            with redirect_stdout(io.StringIO()) as printed, suppress(KeyError):
                runpy.run_path(str(path), run_name="__main__")
            bare[case.name] = printed.getvalue()
    for name, path in paths.items():
        yield name, {**run_watched(path), "bare": bare.get(name)}


if __name__ == "__main__":
    kinds, *names = (each for each in sys.argv[1:] if each != "--json")
    chosen = {case.name: case for case in read_all(kinds) if case.name in names or not names}
    with tempfile.TemporaryDirectory() as scratch:
        for name, seen in run_all(chosen.values(), Path(scratch)):
            if "--json" in sys.argv:
                print(json.dumps([name, seen]))
            else:
                wrong = "; ".join(faults(chosen[name], seen))
                print(f"{name}: {f'WRONG, {wrong}. ' if wrong else ''}{seen['text']}", flush=True)
