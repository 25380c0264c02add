"""The frameworks read these when they are imported, which only marked tests do."""

import gc
import os
import signal

import pytest

os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

# A shell's background job ignores Ctrl-C, and so would the programs that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Each full collection walks the million objects of the imported frameworks.
gc.set_threshold(50_000, 20, 100)

pytest.register_assert_rewrite("fixture_runs", "formula_values")
