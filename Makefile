PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 3
# Where Python may not keep bytecode, every process would compile its imports again. uv's own option would
# skip what `make demo` installed. A file that does not compile is left to its import.
COMPILE := $(if $(PYTHONDONTWRITEBYTECODE),$(BIN)/python -m compileall -qq -j0 .venv/lib >/dev/null 2>&1 || true)
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python
UV = "$$(grep '^uv==' requirements.lock)"

.PHONY: demo demo-run demo-programs demo-ui python-version down setup check test test-quick lint lint-python lint-ui integration acceptance format lock

# With bytecode allowed, Python compiles only the modules that the demo imports, and each of them once.
demo: export PYTHONDONTWRITEBYTECODE :=
demo:
	@echo "Installing what the demo needs..."
	@$(MAKE) --silent --no-print-directory -j4 demo-ui demo-run

demo-run: demo-programs .venv/.demo
	$(BIN)/python scripts/demo.py

# A head start. scripts/demo.py waits for the UI, and reports a failure.
demo-ui:
	nice $(PYTHON) hatch_build.py build-if-node >/dev/null 2>&1 || true

demo-programs: .venv/.rattler
	output=$$($(BIN)/python -m fission_local.programs 2>&1) || { printf '%s\n' "$$output" >&2; exit 1; }

down:
	@if [ -x $(BIN)/fission-local ]; then $(BIN)/fission-local down $(if $(FISSION_LOCAL_DIR),--dir "$(FISSION_LOCAL_DIR)"); fi

setup: .venv/.installed
	@$(BIN)/python hatch_build.py build

python-version:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'

# Python's own pip, where it has one, saves the seconds that ensurepip takes.
.venv/.uv: requirements.lock
	@$(MAKE) --no-print-directory python-version
	$(PYTHON) -m venv --without-pip .venv
	$(PYTHON) -m pip --python $(BIN)/python install --quiet --no-compile $(UV) 2>/dev/null \
		|| { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet $(UV); }
	@touch $@

# Ahead of the other packages, so that the cluster's programs download beside them.
.venv/.rattler: .venv/.uv
	$(INSTALL) -c requirements.lock py-rattler
	@touch $@

.venv/.demo: pyproject.toml .venv/.rattler
	$(INSTALL) -c requirements.lock -r pyproject.toml --extra console --extra local
	HATCH_BUILD_NO_HOOKS=true $(INSTALL) --no-deps -e .
	@touch $@

.venv/.installed: pyproject.toml .venv/.uv
	$(INSTALL) -r requirements.lock -e .
	@$(COMPILE)
	@touch .venv/.rattler .venv/.demo $@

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

integration: setup
	$(BIN)/pytest integration -n 2 --dist loadgroup $(ARGS)

acceptance: setup
	@test "$(ACCEPTANCE_TEST)" = 1 || { echo "This changes the cluster in KUBECONFIG. Set ACCEPTANCE_TEST=1 to go ahead."; exit 2; }
	$(BIN)/pytest acceptance $(ARGS)

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/python scripts/module_index.py > docs/modules.md
	$(BIN)/python scripts/chart_files.py
	$(BIN)/python hatch_build.py format

lock: .venv/.installed
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock
