PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test test-real test-end-to-end lint

demo: .venv/package-installed
	$(BIN)/csw-ner demo --out runs/demo

install: .venv/package-installed

test: .venv/all-installed
	$(BIN)/pytest -n 2 --dist loadfile

# Downloads XLM-R base and MiniLM, 1.6 GB in all.
test-real: .venv/all-installed
	$(BIN)/pytest -m real_weights

# Kills commands, runs the manual, drives Chromium, and installs a wheel of the last commit.
test-end-to-end: .venv/all-installed
	$(BIN)/pytest -m end_to_end -n 2 --dist loadfile

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/package-installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/all-installed: setup.cfg requirements.txt | $(BIN)/pip
	$(BIN)/pip install -r requirements.txt
	touch $@ .venv/package-installed
