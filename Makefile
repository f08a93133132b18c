PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo quick test test-floors lint docs check-install benchmark figures

demo: .venv/.installed
	$(BIN)/priormerge compare --example naegleria

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

quick: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto -m "not slow"

# Every dependency at the oldest version that pyproject.toml allows. TESTS narrows the run.
test-floors: build/floors/.installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 build/floors/bin/pytest -q --disable-warnings $(or $(TESTS),-n auto)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The site is build/manual/site. A broken link, reference or formula fails.
docs: .venv/.installed-dev
	$(BIN)/python docs/site/build.py

# Away from the checkout, with the environment's dependencies but not its copy of the package.
check-install: .venv/.installed
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; cd "$$scratch"; \
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps "$(CURDIR)"; \
	for source in priormerge-*.whl "git+file://$(CURDIR)"; do \
	    rm -rf site; $(INSTALL) --no-deps --target site "$$source"; \
	    PYTHONPATH=site $(BIN)/python -c "import priormerge; assert priormerge.__file__.startswith('$$(pwd -P)')"; \
	    PYTHONPATH=site site/bin/priormerge compare --example naegleria --report page.html >/dev/null; \
	    test -s page.html -a -f site/priormerge/py.typed; rm page.html; \
	done

benchmark: .venv/.installed
	$(BIN)/python benchmarks/run.py

figures: .venv/.installed
	$(BIN)/python examples/reproduce.py docs/figures
	$(BIN)/priormerge predict --example naegleria --plot docs/figures/naegleria.png

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | .venv/bin/python
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | .venv/bin/python
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/.installed

build/floors/.installed: pyproject.toml
	$(PYTHON) -m venv --clear build/floors
	grep -oE '[a-z][a-z0-9-]*>=[0-9.]+' pyproject.toml | sed 's/>=/==/' >build/floors/pins.txt
	build/floors/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	    --constraint build/floors/pins.txt --editable ".[test]"
	touch $@
