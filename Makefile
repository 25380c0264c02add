PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick corpus benchmark docs

# Lints the shipped example. It has hazards, so a report is the expected outcome.
demo: $(VENV)/.installed
	$(BIN)/gradlint check --exit-zero examples/losses.py

test: $(VENV)/.frameworks
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

quick: $(VENV)/.tools
	$(BIN)/pytest -n 2 --dist loadfile -m "not frameworks"

corpus: $(VENV)/.installed
	$(BIN)/python benchmarks/corpus.py

benchmark: $(VENV)/.installed
	$(BIN)/python benchmarks/accuracy.py

docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.tools: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

$(VENV)/.frameworks: $(VENV)/.tools
	$(BIN)/pip install --quiet --editable ".[test,frameworks]"
	touch $@
