PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTENSION := editors/vscode
CONDA ?= micromamba

.PHONY: demo test quick corpus benchmark docs extension test-extension

# Lints one example, and trains another if a framework is installed. Both have hazards, so a
# report is the expected outcome.
demo: $(VENV)/.installed
	$(BIN)/gradlint check --exit-zero examples/losses.py
	@for python in $(BIN)/python $(PYTHON); do for framework in torch jax tensorflow; do \
	  if $$python -c "import importlib.util as u; exit(not u.find_spec('$$framework'))"; then \
	    echo "gradlint run examples/train_$$framework.py"; \
	    $(BIN)/gradlint run --python $$python examples/train_$$framework.py; test $$? = 1; exit; \
	  fi; done; done; echo 'With PyTorch, JAX or TensorFlow installed, this also shows `gradlint run`.'

test: $(VENV)/.frameworks
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist worksteal

quick: $(VENV)/.tools
	$(BIN)/pytest -n 2 --dist worksteal -m "not frameworks"

corpus: $(VENV)/.installed
	$(BIN)/python benchmarks/corpus.py

benchmark: $(VENV)/.installed
	$(BIN)/python benchmarks/accuracy.py

docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

# Needs Node 22 or newer.
extension: $(EXTENSION)/node_modules/.package-lock.json
	cd $(EXTENSION) && npm run package

# Needs Linux, Chromium and micromamba. The VS Code that it installs brings its own Node.
test-extension: $(VENV)/.installed $(EXTENSION)/.tools/.installed
	export PATH="$(CURDIR)/$(EXTENSION)/.tools/vscode/bin:$$PATH" && $(MAKE) extension && \
	cd $(EXTENSION) && npm run lint && GRADLINT="$(abspath $(BIN))/gradlint" npm test

$(EXTENSION)/node_modules/.package-lock.json: $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --ignore-scripts

# Microsoft's Python extension comes without its dependencies, which would ask for Node 16.
$(EXTENSION)/.tools/.installed:
	$(CONDA) create -qy -c conda-forge -p "$(abspath $(@D))/vscode" code-server=4.114
	$(CONDA) create -qy -c conda-forge -p "$(abspath $(@D))/python" --no-deps vscode-python=2023.14
	touch $@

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
