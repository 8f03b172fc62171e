PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench compare

demo: .venv/with-base
	$(BIN)/python -m lanewise demo

test: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ARGS)

compare: .venv/with-bench
	$(BIN)/python -m comparisons $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
