"""The folder that `gradlint run` puts on PYTHONPATH."""
