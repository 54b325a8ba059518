PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint install generated lock

demo: $(READY)
	$(BIN)/spillover demo $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

# Writes schemas/ and docs/settings.md from the code.
generated: $(READY)
	$(BIN)/python -m tools.generate

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra test --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.lock

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
