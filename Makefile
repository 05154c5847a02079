PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo submission install test test-real test-end-to-end lint docs

demo: .venv/package-installed
	$(BIN)/csw-ner demo --out runs/demo

# DATA holds train.conll, dev.conll and test.conll. RESOURCES are folders with local copies of what RECIPE needs,
# MIRROR is for `fetch`, and OPTIONS for `train`.
RECIPE ?= calcs2018
OUT ?= runs/submission
submission: .venv/package-installed
	@for part in train dev test; do test -f "$(DATA)/$$part.conll" || \
		{ echo "Give DATA=FOLDER, where FOLDER holds train.conll, dev.conll and test.conll." >&2; exit 2; }; done
	$(BIN)/csw-ner fetch "$(RECIPE)" $(foreach folder,$(RESOURCES),--from "$(folder)") $(if $(MIRROR),--mirror "$(MIRROR)")
	$(BIN)/csw-ner train "$(RECIPE)" --train "$(DATA)/train.conll" --dev "$(DATA)/dev.conll" --out "$(OUT)/model" --force $(OPTIONS)
	$(BIN)/csw-ner submit "$(OUT)/model" "$(DATA)/test.conll" --format lince --out "$(OUT)/ner_spa_eng.txt"
	$(BIN)/csw-ner check "$(OUT)/ner_spa_eng.txt" --test "$(DATA)/test.conll"
	@if grep -q '[[:space:]]B-' "$(DATA)/test.conll"; then $(BIN)/csw-ner score "$(DATA)/test.conll" "$(OUT)/ner_spa_eng.txt"; fi

install: .venv/package-installed

test: .venv/all-installed
	$(BIN)/pytest -n 2 --dist loadfile

# Downloads five published models, 2.8 GB in all.
test-real: .venv/all-installed
	$(BIN)/pytest -m real_weights

# Trains for longer, kills and resumes commands, runs the manual, drives Chromium and Spark, and installs a wheel of the last commit.
test-end-to-end: .venv/all-installed
	$(BIN)/pytest -m end_to_end -n 2 --dist loadfile

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: .venv/all-installed
	$(BIN)/mkdocs build --strict

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/package-installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/all-installed: setup.cfg requirements.txt | $(BIN)/pip
	$(BIN)/pip install -r requirements.txt
	touch $@ .venv/package-installed
