"""The half of `gradlint run` that stays in gradlint: it starts the script, and reads the probe."""
