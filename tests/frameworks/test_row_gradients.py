"""Each row's gradient is finite exactly where its formula and its `Framework` record say so."""

import re
from functools import cache

import pytest
from op_sets import ops
from table_rows import COMPUTING, ROWS

from gradlint.frameworks import differentiates
from gradlint.ops import ELEMENTWISE, REDUCTIONS, SINGULAR, Op
from gradlint.ops.singular import Family, Regime

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

PRONE = SINGULAR | {Op.DECOMPOSITION}
CUTS = ops("detach round")
REGULAR = (ELEMENTWISE | REDUCTIONS | ops("softmax log_softmax spectrum")) - PRONE
TRIVIAL = ops("identity cast add sub mul neg where fill")
POINTS = (0.0, 1.0, -1.0, 100.0)

# `keras.ops` counts as singular if it is on any backend. That is JAX, but for these.
BREAKS_ON = {"keras.ops.hypot": "torch"}
# A matrix of one value has rank 1, which breaks these where no singular value is repeated.
NEEDS_FULL_RANK = {"torch.svd_lowrank"}


def operations(path):
    formula = ROWS[path].formula.replace("**", " pow(").replace("/", " div(")
    return {Op(name) for name in re.findall(r"(\w+)\(", formula) if name in set(Op)}


def rows_with(wanted, without=frozenset()):
    return [
        path
        for path in COMPUTING
        if differentiates(ROWS[path].framework)
        and operations(path) & wanted
        and operations(path).isdisjoint(ops("fixed random"))
        and not operations(path) & without
    ]


def is_singular(use):
    """Whether an operation has no derivative, on paper, at the operands that it was given."""
    import numpy as np

    x, y = np.asarray(use.operands[0]), np.asarray(use.operands[-1])
    tests = {
        ops("pow"): lambda: (x == 0) & (y < 1),
        ops("norm normalize cosine"): lambda: not x.any(),
        ops("std"): lambda: np.ptp(x) == 0,
        ops("hypot atan2"): lambda: (x == 0) & (y == 0),
        ops("distance"): lambda: np.array_equal(x, y),
        ops("decomposition"): lambda: len(set(np.linalg.svdvals(x).round(6))) < len(x),
    }
    for kinds, test in tests.items():
        if use.op in kinds:
            return np.any(test())
    if use.op.record.singular is None:
        return False
    singular = use.op.record.singular(Regime())
    operand = np.asarray(use.operands[singular.position])
    overflows = singular.family is Family.EXPONENTIAL and np.any(operand > singular.domain.high)
    return overflows or np.isin(operand, singular.points).any()


def breaks(use, framework, mode, discarded):
    """Return what the table claims of a singular operation."""
    from autodiff import predates

    options = use.options
    if "epsilon" in options:
        return options["epsilon"] == 0
    if use.op is Op.NORMALIZE and framework.name == "keras":
        return options.get("ord") not in (None, 1, 2)
    if use.op in framework.finite or options.get("finite") or options.get("ord") == 1:
        return False
    if options.get("ord") in (None, 2):
        if "fixed_in" in options and not predates(options["fixed_in"], framework.name):
            return False
        if discarded and use.op in framework.when_discarded:
            return mode == "xla"
    return True


class Probe:
    """Calls a row's function with all of its floating operands at one value."""

    def __init__(self, path, example):
        from real_functions import real_functions

        self.path, self.example, self.real = path, example, real_functions(path)[0]
        self.is_layer = ROWS[path].formula.startswith("lambda")

    def arguments(self, fill):
        import numpy as np
        from row_examples import layer_inputs

        def replaced(each):
            if isinstance(each, list):
                return list(map(replaced, each))
            is_operand = isinstance(each, np.ndarray) and each.dtype.kind in "fc"
            return fill(each) if is_operand else each

        count = ROWS[self.path].formula.partition(":")[0].count(",") + 1
        given = layer_inputs(self.path, count) if self.is_layer else self.example.arguments
        return tuple(map(replaced, given))

    def singular_uses(self, point):
        """Return the singular operations at a point; None if it is outside their domain."""
        import numpy as np
        from real_functions import bind, claimed

        uses, arguments = [], self.arguments(lambda each: np.full(each.shape, point))
        given = self.example.arguments if self.is_layer else arguments
        value = claimed(self.path, bind(self.path, given, self.example.keywords), uses)
        value = value(*arguments) if self.is_layer else value
        found = [use for use in uses if is_singular(use)]
        is_number = isinstance(value, np.ndarray | float)
        return None if not found and is_number and not np.isfinite(value).all() else found

    def __call__(self, point, cotangent):
        """Return the weighted result. Both arguments are scalar tensors."""
        import numpy as np
        from real_functions import Made

        real, (given, keywords) = self.real, self.example

        def fill(each):
            full = real.convert(np.ones(each.shape)) * point
            if each.dtype.kind == "c" and real.runtime.name == "tensorflow":
                return Made(lambda: real.runtime.tf.complex(full, full * 0))
            return Made(lambda: full + 0j if each.dtype.kind == "c" else full)

        arguments = self.arguments(fill)
        if self.is_layer:
            result = real(*given, **keywords)(*real.convert(arguments))
        else:
            result = real(*arguments, **keywords)
        parts = result if isinstance(result, tuple) else (result,)
        # Squared, since the gradient of a plain sum of vectors can cancel the singular term.
        is_matrix = Op.DECOMPOSITION in operations(self.path)
        parts = [abs(x + 2) if is_matrix and "complex" in str(x.dtype) else x for x in parts]
        floating = [each for each in parts if "float" in str(each.dtype)]
        weighted = [(each * each if is_matrix else each) * cotangent for each in floating]
        reduce = real.runtime.tf.reduce_sum if real.runtime.name == "tensorflow" else total
        return sum(map(reduce, weighted)) + 0 * point


def total(tensor):
    return tensor.sum()


def slope_function(probe, mode):
    import numpy as np
    from fixture_format import Data

    run = probe.real.runtime.differentiator(probe, mode)
    return lambda point, cotangent=1.0: run(np.array(point), Data(np.array(cotangent)))[1]


def once_per_function(check):
    """Compiling is slow, so the paths of one function with one row share a passed check."""
    first_paths, passed = {}, cache(check)

    def test(path):
        from real_functions import real_functions

        passed(first_paths.setdefault((real_functions(path)[0].function, ROWS[path]), path))

    return test


@pytest.mark.parametrize("path", rows_with(PRONE))
@once_per_function
def test_gradient_at_each_singular_point(path):
    import numpy as np
    from row_examples import examples

    framework = ROWS[path].framework
    for example in examples(path):
        probe = Probe(path, example)
        points = {point: probe.singular_uses(point) for point in POINTS}
        singular = {point: uses for point, uses in points.items() if uses}
        runtime = probe.real.runtime
        is_witness = framework.name != "keras" or runtime.name == BREAKS_ON.get(path, "jax")
        for mode in [mode for mode in runtime.modes if mode != "script" and singular]:
            slope = slope_function(probe, mode)
            for point, uses in singular.items():
                for cotangent in (1.0, 0.0):
                    claim = any(breaks(use, framework, mode, not cotangent) for use in uses)
                    if is_witness or not claim:
                        is_broken = not np.isfinite(slope(point, cotangent))
                        assert is_broken == claim, (mode, point, cotangent)
        slope = slope_function(probe, "eager")
        for point in [point for point, uses in points.items() if uses == [] and point < 88]:
            assert np.isfinite(slope(point)) == (path not in NEEDS_FULL_RANK), point


@pytest.mark.parametrize(
    "path", rows_with(REGULAR - TRIVIAL, PRONE | CUTS | ops("ne join alignment"))
)
@once_per_function
def test_gradient_of_a_regular_row_is_finite(path):
    import numpy as np
    from row_examples import examples

    slope = slope_function(Probe(path, examples(path)[0]), "eager")
    assert [point for point in (*POINTS, -100.0) if not np.isfinite(slope(point))] == []


@pytest.mark.parametrize(
    "path", [path for path in COMPUTING if "flat_on_bounds" in ROWS[path].formula]
)
def test_a_shielding_bound_drops_an_infinite_gradient(path):
    from row_examples import Example, X, examples

    name = path.rpartition(".")[2].lower()
    example = Example((X, 0.5), {}) if name in ("fmax", "fmin") else examples(path)[-1]
    bounds = [each for each in example.arguments if isinstance(each, float)] or [0.0, 6.0]
    slope = slope_function(Probe(path, example), "eager")
    assert [slope(bound, float("inf")) for bound in bounds] == [0] * len(bounds)


@pytest.mark.parametrize("path", rows_with(CUTS, PRONE | ops("weight")))
def test_no_gradient_passes(path):
    from row_examples import examples

    assert slope_function(Probe(path, examples(path)[0]), "eager")(0.7) == 0
