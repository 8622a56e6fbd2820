PYTHON ?= python3
BIN := .venv/bin
# The agent frameworks are large, so they have a venv of their own.
ADAPTERS := .venv-adapters

.PHONY: demo test test-adapters lint generate bench

demo: .venv/installed
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

test-adapters: $(ADAPTERS)/installed
	$(ADAPTERS)/bin/pytest -q tests/adapters

lint: .venv/installed-dev $(ADAPTERS)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(ADAPTERS)/bin/mypy --cache-dir $(ADAPTERS)/mypy-cache src/keybook/adapters/*.py
	$(BIN)/lint-imports
	$(BIN)/kb check --all

generate: .venv/installed
	$(BIN)/python tools/generate.py

bench: .venv/installed-bench .venv-peer/installed
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@

# Remembrane's server needs version 1 of the MCP SDK.
.venv-peer/installed: Makefile
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install -q --disable-pip-version-check remembrane==0.5.1 numpy 'mcp<2' \
		agentslint==0.1.0
	@touch $@

$(ADAPTERS)/installed: pyproject.toml
	$(PYTHON) -m venv $(ADAPTERS)
	$(ADAPTERS)/bin/python -m pip install -q --disable-pip-version-check -e '.[dev-adapters]'
	@touch $@
