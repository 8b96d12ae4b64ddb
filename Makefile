ifndef PYTHON
PYTHON := $(shell scripts/find-python)
endif
ifeq ($(PYTHON),)
$(error moot needs Python 3.14 or later, with its venv module. Install one, or install uv, which downloads one)
endif
VERSION := $(shell "$(PYTHON)" -c 'import sysconfig; print(sysconfig.get_python_version())')
BIN := .venv/bin
DATA ?= $(MOOT_TEST_DATA)

.PHONY: demo test bench speed findings browser sandbox constraints

demo: .venv/local
	$(BIN)/moot run dossiers --limit 36

# The tests start many processes, which are far quicker with cached bytecode.
test: .venv/dev browser sandbox
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The tests drive the system's Chromium, which on Ubuntu would be a snap, or else Playwright's own.
browser: .venv/dev
	@command -v chromium >/dev/null \
	|| { grep -qsx ID=debian /etc/os-release && scripts/apt-install chromium; } \
	|| $(BIN)/playwright install chromium \
	|| echo "There is no Chromium, so the browser tests will skip."

# Code runs only under bubblewrap, with the system's own Python.
sandbox:
	@{ command -v bwrap && test -x /usr/bin/python3; } >/dev/null \
	|| scripts/apt-install bubblewrap python3 \
	|| echo "There is no bubblewrap, so the sandbox tests will skip."

# Every figure in docs/results.md. DATA is the folder of public data sets.
bench: speed findings

speed: .venv/dev sandbox
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/throughput.py --debates 400
	$(BIN)/python benchmarks/scout.py
	$(BIN)/python benchmarks/large_runs.py
	$(BIN)/python benchmarks/served_pages.py
	$(BIN)/python benchmarks/gate_latency.py
	$(BIN)/python benchmarks/pixel_games.py
	$(BIN)/python benchmarks/quotes_and_sheets.py
	$(BIN)/python benchmarks/local_scoring.py t5 $(DATA)/mctest/mc500.dev.tsv --precision auto float32
	$(BIN)/python benchmarks/local_scoring.py causal $(DATA)/mctest/mc500.dev.tsv

findings: .venv/dev sandbox
	$(BIN)/python benchmarks/coverage_of_grades.py
	$(BIN)/python benchmarks/refusals.py hf/HuggingFaceTB/SmolLM3-3B
	PATH="$(abspath $(BIN)):$$PATH" benchmarks/findings.sh $(abspath $(DATA))

# Pins the latest release of every library, for all systems and Pythons.
constraints: .venv/python-$(VERSION)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.14 --upgrade \
		--quiet --no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

.venv/local .venv/dev: .venv/%: .venv/python-$(VERSION) pyproject.toml constraints.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[$*]'
	@touch $@

# An environment that another version of Python made is replaced.
.venv/python-$(VERSION):
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	@touch $@
