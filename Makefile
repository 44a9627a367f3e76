PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test verify lint wheel installs bench clean
.PRECIOUS: .venv/%.installed

run: .venv/run.installed
	$(BIN)/glauber sample

test: .venv/test.installed
	$(BIN)/pytest -n auto --maxprocesses 8

verify: .venv/test.installed
	$(BIN)/pytest -n auto --maxprocesses 8 -m long

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the sdist, then the wheel from it.
wheel: .venv/lint.installed
	rm -rf dist
	$(BIN)/python -m build

# The wheel, the sdist and a git URL on each Python, and the manual's outside consumers.
installs: wheel
	.ci/installs

# ONLY=sampling, or any other folder of bench/, measures one subject.
bench: .venv/bench.installed
	$(BIN)/pytest bench/$(ONLY) --benchmark-quiet --benchmark-json=.venv/bench.json
	$(BIN)/python -m bench.report .venv/bench.json

clean:
	rm -rf .venv build dist *.egg-info kernels/*.so bindings/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The stem names an extra, but for run, which needs none.
.venv/%.installed: pyproject.toml setup.py $(wildcard */*.pyx bindings/*.h) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter run,$*),,[$*])'
	touch $@
