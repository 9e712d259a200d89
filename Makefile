# The first Python that is 3.11 or later.
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for each in python3.11 python3 python3.12 python3.13 python3.14; do $$each $(IS_RECENT) && echo $$each && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt

.PHONY: install demo quick test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) $(IS_RECENT) || { echo "causynth needs Python 3.11 or later. Name one as PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv
ifdef TORCH_INDEX
	$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch
else
	@echo "Installing takes a few minutes. On Linux, PyPI's torch adds about 3 GB of CUDA packages."
	@echo "To go without them: make TORCH_INDEX=https://download.pytorch.org/whl/cpu $(MAKECMDGOALS)"
endif
	$(INSTALL) --editable ".[dev]"
	@$(BIN)/python -c "import lightgbm" || { echo "LightGBM needs OpenMP: brew install libomp, or apt install libgomp1."; exit 1; }
	touch $@

demo: install
	$(BIN)/causynth demo

# The workers share two cores, so further threads would only wait for each other.
quick test: export OMP_NUM_THREADS = 1
# glibc keeps freed memory. Fetching it anew for each large array is slow in a virtual machine.
quick test: export GLIBC_TUNABLES = glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=1073741824

quick: install
	$(BIN)/pytest --numprocesses 2 --ignore tests/flows -m "not slow"

# A third worker fills the time in which the others wait for servers.
test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
