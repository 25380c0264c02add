"""What holds for the tables with no framework at hand."""

import pytest
from table_rows import ABOUT_DIFFERENTIATION, ROWS

from gradlint.frameworks import FUNCTIONS, find_row, jax, keras, python, tensorflow, torch
from gradlint.lower.calls.row_faults import row_fault


def test_no_path_has_two_rows():
    paths = [path for table in (jax, keras, python, tensorflow, torch) for path, _ in table.ROWS]
    assert sorted(paths) == sorted(FUNCTIONS)


def test_rows_that_are_tested_apart_exist():
    assert ABOUT_DIFFERENTIATION - ROWS.keys() == set()


def test_formulas_name_only_operations_and_parameters():
    assert {path: fault for path, row in ROWS.items() if (fault := row_fault(row))} == {}


@pytest.mark.parametrize(
    ("written", "listed"),
    [
        ("tensorflow.compat.v1.log", "tensorflow.log"),
        ("tensorflow.compat.v2.math.sqrt", "tensorflow.math.sqrt"),
        ("tensorflow.compat.v1.keras.backend.sqrt", "keras.backend.sqrt"),
        ("tensorflow.python.ops.math_ops.sqrt", "tensorflow.sqrt"),
        ("tensorflow.python.ops.nn_ops.softmax", "tensorflow.nn.softmax"),
        ("tensorflow.losses.mse", "keras.losses.mse"),
        ("jax._src.numpy.where", "jax.numpy.where"),
        ("jax._src.numpy.lax_numpy.where", "jax.numpy.where"),
        ("jax._src.lax.lax.select", "jax.lax.select"),
        ("tf_keras.backend.switch", "keras.backend.switch"),
        ("keras.src.ops.numpy.sqrt", "keras.ops.sqrt"),
        ("keras.ops.linalg.norm", "keras.ops.norm"),
    ],
)
def test_other_paths_lead_to_the_same_row(written, listed):
    assert find_row(written) is FUNCTIONS[listed]
