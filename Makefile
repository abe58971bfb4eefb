PYTHON ?= python3
BIN := .venv/bin
PARTS ?= $(CURDIR)/.parts
CLUSTER := PATH="$(PARTS)/bin:$$PATH" $(BIN)/pytest --cluster

.PHONY: install demo test test-cluster faults lint openapi constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[worker,dev]'
	touch $@

demo: install
	$(BIN)/packgate demo

test: install
	$(BIN)/pytest --numprocesses 2

# The API and acceptance tests again, and a short fault run, on PostgreSQL, Redis and S3.
test-cluster: install $(PARTS)/bin/weed
	$(CLUSTER) --numprocesses 2 tests/cluster tests/acceptance tests/api

faults: install $(PARTS)/bin/weed
	$(CLUSTER) --capture no --kills 200 tests/cluster/test_faults.py

$(PARTS)/bin/weed:
	micromamba create --yes --quiet --prefix $(PARTS) --channel conda-forge postgresql redis-server seaweedfs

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
