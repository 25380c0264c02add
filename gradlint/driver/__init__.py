"""Runs the engine over files: selection, suppression, baselines, fixes, workers and the cache."""
