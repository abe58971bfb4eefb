PYTHON ?= python3
BIN := .venv/bin
PARTS ?= $(CURDIR)/.parts
ENGINES ?= $(CURDIR)/.engines
BENCH ?= .bench
PEERS ?= $(BENCH)/peers
RATIOS ?= $(BENCH)/ratios.json
DATA ?= $(or $(PACKGATE_TEST_DATA),../shared/data)
CLUSTER := PATH="$(PARTS)/bin:$$PATH" $(BIN)/pytest --cluster

.PHONY: install demo test test-slow test-cluster test-guide test-engines sweep gpu-check workloads faults bench lint openapi constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[worker,dev]'
	touch $@

demo: install
	$(BIN)/packgate demo

test: install
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: install
	$(BIN)/pytest --numprocesses 2 -m slow

# The API and acceptance tests again, and a short fault run, on PostgreSQL, Redis and S3. ONLY names paths.
test-cluster: install $(PARTS)/bin/weed
	$(CLUSTER) --numprocesses 2 -m "not embedded" $(ONLY)

test-guide: install
	$(BIN)/pytest --real --timeout 0 tests/acceptance/test_guide.py tests/acceptance/test_install.py

test-engines: install $(ENGINES)/bin/llama-server
	PATH="$$PATH:$(ENGINES)/bin" $(BIN)/pytest --real --timeout 0 tests/acceptance/test_runners.py tests/acceptance/test_llama_cpp.py

$(ENGINES)/bin/llama-server:
	micromamba create --yes --quiet --prefix $(ENGINES) --channel conda-forge llama.cpp

sweep: install
	mkdir -p $(BENCH)
	$(BIN)/python tests/sweep.py $(BENCH)/sweep.json

gpu-check: install
	$(BIN)/python -m benchmarks.gpu_check

workloads: install
	$(BIN)/python -m benchmarks.workloads $(DATA)

faults: install $(PARTS)/bin/weed
	$(CLUSTER) --capture no --kills 200 tests/cluster/test_faults.py

$(PARTS)/bin/weed:
	micromamba create --yes --quiet --prefix $(PARTS) --channel conda-forge postgresql redis-server seaweedfs

# ROWS="sft rollback" runs only those. DATA holds mbpp, humaneval and bird.
bench: install $(PEERS)/installed
	$(BIN)/python -m benchmarks.bench --ratios $(RATIOS) --data $(DATA) --home $(BENCH) --peers $(PEERS)/bin $(ROWS)

$(PEERS)/installed: constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet $$(grep -E '^(torch|transformers|peft|trl)==' constraints.txt) lm-eval mlflow
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m packgate.server.api | diff openapi.yaml - || { echo "Run: make openapi"; exit 1; }

openapi: install
	$(BIN)/python -m packgate.server.api > openapi.yaml

# Without a build tag such as +cpu, so that each machine takes its own build of torch.
constraints:
	$(BIN)/pip list --format freeze --exclude packgate --exclude pip | sed 's/+.*//' > constraints.txt
