PYTHON ?= python3
BIN := .venv/bin
DATA ?= $(MOOT_TEST_DATA)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test bench speed findings browser sandbox

demo: .venv/local
	$(BIN)/moot run dossiers --limit 36

test: .venv/dev browser sandbox
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests drive the system's Chromium if there is one, and otherwise Playwright's own.
browser: .venv/dev
	command -v chromium >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && apt-get -qq update && apt-get -qq install --no-install-recommends chromium >/dev/null; } \
	|| $(BIN)/playwright install chromium

# Code runs only under bubblewrap, with the system's own Python.
sandbox:
	{ command -v bwrap && test -x /usr/bin/python3; } >/dev/null \
	|| { $(SUDO) apt-get -qq update && $(SUDO) apt-get -qq install --no-install-recommends bubblewrap python3 >/dev/null; }

# Every figure in docs/results.md. DATA is the folder of public data sets.
bench: speed findings

speed: .venv/dev sandbox
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/throughput.py --debates 400
	$(BIN)/python benchmarks/large_runs.py
	$(BIN)/python benchmarks/served_pages.py
	$(BIN)/python benchmarks/gate_latency.py
	$(BIN)/python benchmarks/pixel_games.py
	$(BIN)/python benchmarks/local_scoring.py t5 $(DATA)/mctest/mc500.dev.tsv --precision auto float32
	$(BIN)/python benchmarks/local_scoring.py causal $(DATA)/mctest/mc500.dev.tsv

findings: .venv/dev sandbox
	$(BIN)/python benchmarks/coverage_of_grades.py
	PATH="$(abspath $(BIN)):$$PATH" benchmarks/findings.sh $(abspath $(DATA))

# pip prefers PyTorch's CPU build to the plain one of the same version, wherever it can find it.
.venv/local .venv/dev: .venv/%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt --editable '.[$*]'
	touch $@
