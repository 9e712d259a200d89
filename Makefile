PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: install demo quick test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/causynth demo

# Two workers share two cores, so further threads would only wait for each other.
quick test: export OMP_NUM_THREADS = 1

quick: install
	$(BIN)/pytest --numprocesses 2 --ignore tests/flows -m "not slow"

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
