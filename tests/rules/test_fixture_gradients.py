"""Each fixture, run in its real framework before and after its fix."""

import fixture_lint
import pytest
from fixture_format import MODEL, all_cases, case_id

from gradlint.settings import FIX_STYLES

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

RUN = [case for case in all_cases() if case.options.arguments]
TRAINING = [case for case in RUN if MODEL in case.options.arguments]
NUMERIC = [case for case in RUN if MODEL not in case.options.arguments]
HAZARDS = [case for case in NUMERIC if case.kind == "hazard"]
SAFELY_FIXED = [
    case for case in HAZARDS if any(each.fixes.startswith("safe") for each in case.expected)
]
LOOK_ALIKES = [case for case in NUMERIC if case.kind != "hazard"]


def fixed_texts(case, path):
    texts = {fixture_lint.fixed(case, path, style) for style in FIX_STYLES} - {case.source}
    assert bool(texts) == any(each.fixes != "none" for each in case.expected)
    return texts


def is_claimed(message, case, mode):
    """Whether a finding says that the gradient breaks in this mode and version."""
    from autodiff import EAGER, is_mended, runtime

    name = runtime(case.framework).name
    if case.framework == "keras" and name != case.options.breaks_on:
        return False
    if is_mended(message):
        return False
    if "XLA" in message:
        return mode == "xla"
    if "folded away" in message:
        return mode != EAGER
    return mode in (EAGER, "jit") or mode == case.options.only


@pytest.mark.parametrize("case", HAZARDS, ids=case_id)
def test_hazard_breaks_and_its_fix_holds(case, folder):
    import fixture_runs as runs
    from autodiff import EAGER, finite, is_mended, runtime

    framework, dtype = runtime(case.framework), case.options.dtype
    singular, regular = case.options.arguments, runs.regular_arguments(case)
    path = case.write_files(folder)
    message = " ".join(each.message for each in fixture_lint.findings(case, path))
    original = runs.load(case.source, folder, case.driver)
    is_scripted = case.framework == "torch" and runs.is_scriptable(original)
    modes = [mode for mode in runs.modes(case) if mode != "script" or is_scripted]

    unfixed = framework.differentiator(original, modes[0])
    before = unfixed(*regular, dtype=dtype)
    is_always = case.options.always and not is_mended(message)
    assert finite(before) != is_always, "at the regular input"
    compared = slice(1 if case.options.always else None)
    at_trigger = unfixed(*singular, dtype=dtype)
    if "PyTorch before" in message and len(case.expected) == 1:
        assert finite(at_trigger) == is_mended(message)
    if "quotient and its gradient" in message and len(case.expected) == 1:
        assert not finite(at_trigger[:1])
    claimed = [mode for mode in modes if is_claimed(message, case, mode)]
    is_elsewhere = case.framework == "keras" and framework.name != case.options.breaks_on
    assert claimed or is_mended(message) or is_elsewhere, "the case is never run where it breaks"
    for mode in claimed:
        assert not finite(framework.differentiator(original, mode)(*singular, dtype=dtype)), mode

    keeps_bits = not case.options.rounds and not any(
        each.rule in ("log-of-softmax", "exp-overflow") for each in case.expected
    )
    fixes = {fixture_lint.fixed(case, path, style): style for style in FIX_STYLES}
    for text, style in fixes.items():
        has_every_fix = not fixture_lint.findings(case, path, text, style)
        is_safe = text == fixture_lint.fixed(case, path, style, unsafe=False)
        if text == case.source:
            continue
        function = runs.load(text, folder, case.driver)
        for mode in modes:
            run = framework.differentiator(function, mode)
            after = run(*regular, dtype=dtype)
            runs.assert_same(before[compared], after[compared], 2e-2 if "16" in dtype else 1e-4)
            if style == "exact" and is_safe and mode == EAGER and keeps_bits:
                runs.assert_same(before[:1], after[:1], 0)
            # TorchScript has by now left its profiling run behind.
            repaired = run(*singular, dtype=dtype)
            assert finite(repaired) or not has_every_fix, (style, mode)
            if mode == EAGER:
                runs.assert_keeps_finite_values(
                    at_trigger[0], repaired[0], 1e-4 if is_safe else 5e-2
                )


@pytest.mark.parametrize("case", SAFELY_FIXED, ids=case_id)
def test_a_safe_fix_keeps_its_promise_at_every_scale_and_dtype(case, folder):
    import fixture_runs as runs
    from promise import broken_promises

    path = case.write_files(folder)
    original = runs.load(case.source, folder, case.driver)
    texts = {fixture_lint.fixed(case, path, style, unsafe=False) for style in ("auto", "exact")}
    assert case.source not in texts
    for text in texts:
        fixed = runs.load(text, folder, case.driver)
        has_epsilon = text.count("1e-12") > case.source.count("1e-12")
        arguments = runs.regular_arguments(case), case.options.arguments
        assert not [*broken_promises(case.framework, original, fixed, arguments, has_epsilon)], text


@pytest.mark.parametrize("case", LOOK_ALIKES, ids=case_id)
def test_look_alike_is_finite(case, folder):
    import fixture_runs as runs
    from autodiff import finite, runtime

    case.write_files(folder)
    function = runs.load(case.source, folder, case.driver)
    modes = [mode for mode in runs.modes(case) if mode != "script"]
    assert modes
    for mode in modes:
        run = runtime(case.framework).differentiator(function, mode)
        value, *gradients = run(*case.options.arguments, dtype=case.options.dtype)
        assert gradients, "nothing was differentiated"
        assert finite([value, *gradients]), mode


@pytest.mark.parametrize("case", TRAINING, ids=case_id)
def test_model_gets_a_gradient_unless_reported(case, folder):
    import fixture_runs as runs

    path = case.write_files(folder)
    assert runs.trains(case, runs.load(case.source, folder, case.driver)) == (case.kind != "hazard")
    for text in fixed_texts(case, path):
        assert runs.trains(case, runs.load(text, folder, case.driver))


@pytest.mark.parametrize("case", [it for it in all_cases() if it.options.probe], ids=case_id)
def test_training_is_sound_unless_reported(case, folder):
    import fixture_runs as runs

    path = case.write_files(folder)
    assert bool(runs.load(case.source, folder, case.driver)()) == (case.kind != "hazard")
    for text in fixed_texts(case, path):
        assert runs.load(text, folder, case.driver)()
