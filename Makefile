# Any Python 3.11 or later will do: make demo PYTHON=python3.13
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
EXE := .exe
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
LOWEST := .venv/lowest

.PHONY: demo test test-lowest lint docs

demo: .venv/installed
	$(BIN)/mira run

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

# With a cache of its own, or two versions of Numba would replace each other's kernels.
test-lowest: $(LOWEST)/installed
	NUMBA_CACHE_DIR="$(CURDIR)/$(LOWEST)/kernels" $(LOWEST)/$(SCRIPTS)/pytest -n 2 --dist loadfile \
		-m "not real_data and not slow"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Always from scratch, since Sphinx repeats no warning about a page that it has kept.
docs: .venv/installed-docs
	$(BIN)/sphinx-build -W -E -q -c docs -d build/doctrees . build/manual
	@echo Open build/manual/docs/index.html

$(BIN)/pip$(EXE):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "MIRA needs Python 3.11 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip$(EXE)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev .venv/installed-docs: .venv/installed-%: pyproject.toml | $(BIN)/pip$(EXE)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@ .venv/installed

# The oldest release with a wheel of each library that pyproject.toml allows.
$(LOWEST)/installed: pyproject.toml | $(BIN)/pip$(EXE)
	$(BIN)/pip install --quiet uv
	$(BIN)/python -m venv --clear --without-pip $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		--requirement pyproject.toml --extra gym --extra index
	$(BIN)/uv pip install --quiet --python $(LOWEST) --editable . hypothesis pytest pytest-xdist
	touch $@
