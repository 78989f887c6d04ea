BIN := .venv/bin

.PHONY: run test

run: .venv/installed
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/naivebayes train corpora/sample/train -m "$$scratch/sample.model" && \
	$(BIN)/naivebayes classify corpora/sample/test -m "$$scratch/sample.model"

test: .venv/installed-dev
	$(BIN)/pytest -n auto -m "not slow"

.venv/installed: setup.cfg
	python3 -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
