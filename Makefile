PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint openapi constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[worker,dev]'
	touch $@

demo: install
	$(BIN)/packgate demo

test: install
	$(BIN)/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m packgate.api | diff openapi.yaml - || { echo "Run: make openapi"; exit 1; }

openapi: install
	$(BIN)/python -m packgate.api > openapi.yaml

# Without a build tag such as +cpu, so that each machine takes its own build of torch.
constraints:
	$(BIN)/pip list --format freeze --exclude packgate --exclude pip | sed 's/+.*//' > constraints.txt
