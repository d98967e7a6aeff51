PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet

.PHONY: demo kernels quick test lint docs stub constraints

demo: .venv/installed
	$(BIN)/lcurve demo

PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# Kernels are compiled first, or each test process would compile them for itself.
kernels: .venv/installed-for-tests
	$(BIN)/python -m lcurve.runner.warm_up

quick: kernels
	$(PYTEST) -m "not slow and not process and not deploy"

test: kernels
	$(PYTEST)

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/lint_planner.py

# Builds the manual into site/. A broken link or anchor fails it.
docs: .venv/installed-for-tests
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site

# Renews what editors know of cube.lcurve, after a change to an analysis's parameters.
stub: .venv/installed
	$(BIN)/python tools/write_stub.py

# Moves every pin to its newest release. Needs uv.
constraints:
	uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header \
	  --no-annotate pyproject.toml > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing lcurve into .venv; this takes a minute or two."
	$(INSTALL) -c constraints.txt -e .
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e '.[test,lint]'
	@touch $@ .venv/installed
