"""The inputs of every program, one sample a row, so that one run covers them all."""

from itertools import product

import numpy as np

_SPECIAL = (
    *([value] * 3 for value in (0.0, 1.0, -1.0, 0.5, 2.0, 20.0, 100.0, -100.0)),
    [1.0, 0.0, 0.0],
    [0.0, 1.0, -1.0],
    [0.3, -0.7, 1.9],
    [1e4, 1e-6, -200.0],
)
_GENERIC_ROWS = 96


def _samples() -> np.ndarray:
    # Every combination of the special vectors gives zeros, equal points and parallel vectors.
    special = np.array(list(product(_SPECIAL, repeat=3)))
    random = np.random.RandomState(0)
    sizes = random.uniform(0.1, 0.9, (_GENERIC_ROWS, 3, 3)) * random.choice(
        [1, 3], (_GENERIC_ROWS, 3, 1)
    )
    signs = random.choice([1, 1, -1], (_GENERIC_ROWS, 3, 3))
    return np.concatenate([special, sizes * signs]).astype(np.float32).swapaxes(0, 1).copy()


SAMPLES = _samples()
"""Indexed by input, row and element."""
ROWS = SAMPLES.shape[1]
IS_GENERIC = np.arange(ROWS) >= ROWS - _GENERIC_ROWS


def describe(rows: np.ndarray) -> str:
    """Return the first of some rows, as arguments."""
    vectors = SAMPLES[:, int(np.argmax(rows))]
    return ", ".join(f"[{', '.join(f'{each:g}' for each in vector)}]" for vector in vectors)
