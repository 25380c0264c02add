"""Each fixture, run in its real framework before and after its fix."""

import re

import fixture_lint
import pytest
from fixture_format import MODEL, STYLES, all_cases, case_id

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

RUN = [case for case in all_cases() if case.options.arguments]
TRAINING = [case for case in RUN if MODEL in case.options.arguments]
NUMERIC = [case for case in RUN if MODEL not in case.options.arguments]
HAZARDS = [case for case in NUMERIC if case.kind == "hazard"]
LOOK_ALIKES = [case for case in NUMERIC if case.kind != "hazard"]


def is_claimed(message, case, mode):
    """Whether a finding says that the gradient breaks in this mode and version."""
    from autodiff import EAGER, predates, runtime

    name = runtime(case.framework).name
    if case.framework == "keras" and name != case.options.breaks_on:
        return False
    if (version := re.search(r"before (\d+\.\d+)", message)) and not predates(version[1]):
        return False
    if "XLA" in message:
        return mode == "xla"
    if "folded away" in message:
        return mode != EAGER
    return mode in (EAGER, "jit") or mode == case.options.only


@pytest.mark.parametrize("case", HAZARDS, ids=case_id)
def test_hazard_breaks_and_its_fix_holds(case, folder):
    import fixture_runs as runs
    from autodiff import EAGER, finite, runtime

    framework, dtype = runtime(case.framework), case.options.dtype
    singular, regular = case.options.arguments, runs.regular_arguments(case)
    message = " ".join(
        each.message for each in fixture_lint.findings(case, case.write_files(folder))
    )
    original = runs.load(case.source, folder, case.driver)
    modes = [mode for mode in runs.modes(case) if mode != "script" or runs.is_scriptable(original)]

    unfixed = framework.differentiator(original, modes[0])
    before = unfixed(*regular, dtype=dtype)
    assert finite(before) != case.options.always, "at the regular input"
    compared = slice(1 if case.options.always else None)
    at_trigger = unfixed(*singular, dtype=dtype)
    for mode in modes:
        if is_claimed(message, case, mode):
            assert not finite(framework.differentiator(original, mode)(*singular, dtype=dtype)), (
                mode
            )

    has_every_fix = not any("none" in each.fixes for each in case.expected)
    is_safe = all(each.fixes == "safe" for each in case.expected)
    keeps_bits = not case.options.rounds and not any(
        each.rule in ("log-of-softmax", "exp-overflow") for each in case.expected
    )
    for text, style in {case.fixed(style): style for style in STYLES}.items():
        if text == case.source:
            continue
        function = runs.load(text, folder, case.driver)
        for mode in modes:
            run = framework.differentiator(function, mode)
            after = run(*regular, dtype=dtype)
            runs.assert_same(before[compared], after[compared], 2e-2 if "16" in dtype else 1e-4)
            if style == "exact" and mode == EAGER and keeps_bits:
                runs.assert_same(before[:1], after[:1], 0)
            # TorchScript has by now left its profiling run behind.
            repaired = run(*singular, dtype=dtype)
            assert finite(repaired) or not has_every_fix, (style, mode)
            if mode == EAGER:
                runs.assert_keeps_finite_values(
                    at_trigger[0], repaired[0], 1e-4 if is_safe else 5e-2
                )


@pytest.mark.parametrize("case", LOOK_ALIKES, ids=case_id)
def test_look_alike_is_finite(case, folder):
    import fixture_runs as runs
    from autodiff import finite, runtime

    case.write_files(folder)
    function = runs.load(case.source, folder, case.driver)
    for mode in runs.modes(case):
        if mode != "script":
            run = runtime(case.framework).differentiator(function, mode)
            assert finite(run(*case.options.arguments, dtype=case.options.dtype)), mode


@pytest.mark.parametrize("case", TRAINING, ids=case_id)
def test_model_gets_a_gradient_unless_reported(case, folder):
    import fixture_runs as runs

    case.write_files(folder)
    assert runs.trains(case, runs.load(case.source, folder, case.driver)) == (case.kind != "hazard")
    for text in {case.fixed(style) for style in STYLES} - {case.source}:
        assert runs.trains(case, runs.load(text, folder, case.driver))
