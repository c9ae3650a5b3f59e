PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test check reference

install: .venv/dev

demo: .venv/base
	$(BIN)/nightcast run

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/base
	$(BIN)/nightcast schema > conf/job.schema.json
	$(BIN)/nightcast schema --markdown > docs/configuration.md

# uv installs several times faster than pip. Bytecode is compiled now, as it halves every start.
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python -c constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/dev: .venv/base
	$(INSTALL) -e ".[dev]"
	touch $@
