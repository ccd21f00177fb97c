PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# Any build will do, and one for the CPU is far the smallest. Name your own with: make test TORCH=...
TORCH ?= torch==2.13.0

.PHONY: demo test

demo: .venv/installed
	$(BIN)/kinetrace demo

test: .venv/installed-dev node_modules/installed
	npm run --silent check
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
