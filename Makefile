PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# Any build will do, and one for the CPU is far the smallest. Name your own with: make test TORCH=...
TORCH ?= torch==2.13.0

.PHONY: demo test

demo: .venv/installed
	$(BIN)/kinetrace demo

# The pages' scripts are checked where Node is installed, as it is in CI.
NODE := $(shell npm --version 2> /dev/null)

test: .venv/installed-dev $(if $(NODE),node_modules/installed)
	$(if $(NODE),npm run --silent check,@echo "Skipped the checks of the pages' scripts, which need Node.")
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	@echo done > $@

.venv/installed-dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[dev,deep,cluster]"
	@echo done > $@

# Only to check the pages' scripts: their style and their JSDoc types.
node_modules/installed: package.json
	npm install --silent
	@echo done > $@
