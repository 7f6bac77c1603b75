PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)
# Two workers of one thread each get through small models far sooner than one worker of many threads.
# The files go in their own order, in which the slowest, those of the commands, are first.
PYTEST := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: install services demo test test-services test-all lint bench pins

install: .venv/installed

# pip installs torch, so that a build chosen by pip's own configuration (a CPU one, say) is kept.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --constraint constraints.txt torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --compile-bytecode --editable '.[dev]'
	$(BIN)/python -m compileall -q branchwork resources *_assets
	touch $@

services: install
	bash scripts/install-services.sh

demo: install
	$(BIN)/branchwork run demo

test: install
	$(PYTEST) -m 'not services and not slow'

test-services: services
	$(PYTEST) -m 'services or slow'

test-all: test test-services

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two benchmarks need vLLM or xgrammar, which come with the services.
bench: $(if $(filter prompts decoding,$(or $(ONLY),prompts)),services,install)
	$(BIN)/python -m benchmarks $(ONLY)

# Keeps the pins that still fit pyproject.toml; delete a line of constraints.txt to let that package move.
# A constraint needs its platform marker only where a package has two versions.
pins: install
	cp constraints.txt .venv/pins.txt
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --no-annotate --no-header -o .venv/pins.txt
	awk -F == 'NR == FNR { seen[$$1]++; next } seen[$$1] == 1 { sub(/ ;.*/, "") } 1' .venv/pins.txt .venv/pins.txt >constraints.txt
