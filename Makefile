PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-long lint benchmark

demo: .venv/installed
	$(BIN)/eigenindex demo

# Many tests start processes, which start sooner with bytecode and without idle BLAS threads.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q eigenindex
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup -m 'not long'

test-long: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup -m long

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev benchmarks/work/venv/installed
	$(BIN)/python benchmarks/run.py $(CASES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

# The tests also read results with an older DuckDB, kept in a folder of its own.
.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,dask]'
	$(BIN)/python -m pip install --quiet --upgrade --no-warn-conflicts \
		--target .venv/duckdb-1.4 'duckdb==1.4.*'
	touch $@ .venv/installed

# pandas gets an environment of its own: pandera imports it wherever it is installed.
benchmarks/work/venv/installed: constraints.txt
	$(PYTHON) -m venv benchmarks/work/venv
	benchmarks/work/venv/bin/python -m pip install --quiet --constraint constraints.txt \
		duckdb pandas polars pyarrow scikit-learn
	touch $@
