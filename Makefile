PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
WORKERS ?= 3
# Where Python may not keep bytecode, every process would compile its imports again.
COMPILE := $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)

.PHONY: demo down setup check test test-quick lint lint-python lint-ui acceptance format lock

demo: setup
	@$(BIN)/python scripts/demo.py

down:
	@if [ -x $(BIN)/fission-local ]; then $(BIN)/fission-local down $(if $(FISSION_LOCAL_DIR),--dir "$(FISSION_LOCAL_DIR)"); fi

setup: .venv/.installed
	@$(BIN)/python hatch_build.py build

.venv/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install --quiet $(COMPILE) --python $(BIN)/python -r requirements.lock -e .
	@touch $@

# Without bytecode, each run would compile the project and its tests again.
check: setup
	@env -u PYTHONDONTWRITEBYTECODE $(MAKE) --no-print-directory -j3 lint-python lint-ui test-quick

test-quick: setup
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test: lint
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup --no-loadscope-reorder $(ARGS)

lint:
	@$(MAKE) --no-print-directory -j2 lint-python lint-ui

lint-python: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-ui: setup
	$(BIN)/python hatch_build.py check

acceptance: setup
	@test "$(ACCEPTANCE_TEST)" = 1 || { echo "This changes the cluster in KUBECONFIG. Set ACCEPTANCE_TEST=1 to go ahead."; exit 2; }
	$(BIN)/pytest acceptance $(ARGS)

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/python hatch_build.py format

lock: .venv/.installed
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock
