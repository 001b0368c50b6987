PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo test test-extras lint protos vendor benchmarks

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Taktsight needs Python 3.11 or later; try make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) --editable '.[dev]'
	$(BIN)/python -m scheduler.planning.warm
	touch $@

demo: install
	$(BIN)/taktsight demo

test: install
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(PYTEST_OPTIONS)

# torch takes gigabytes and mediapipe replaces OpenCV, so they get an environment of their own.
.venv-extras/installed: pyproject.toml constraints.txt
	test -x .venv-extras/bin/python || $(PYTHON) -m venv .venv-extras
	.venv-extras/bin/python $(PIP_INSTALL) --no-compile --editable '.[torch,mediapipe,test]'
	touch $@

test-extras: .venv-extras/installed
	.venv-extras/bin/pytest -m extras $(PYTEST_OPTIONS)

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@

lint: install node_modules/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd proto && ../$(BIN)/buf lint
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

# Copies the console's libraries, at the versions in package.json, into the package. They are committed.
VENDOR := scheduler/console/static/vendor
vendor: node_modules/installed
	sed '/sourceMappingURL/d' node_modules/preact/dist/preact.mjs >$(VENDOR)/preact.js
	sed '/sourceMappingURL/d; s,from"preact",from"./preact.js",' node_modules/preact/hooks/dist/hooks.mjs >$(VENDOR)/hooks.js
	cp node_modules/htm/dist/htm.mjs $(VENDOR)/htm.js
	cp node_modules/preact/LICENSE $(VENDOR)/preact.LICENSE
	cp node_modules/htm/LICENSE $(VENDOR)/htm.LICENSE

benchmarks: install .venv-extras/installed
	$(BIN)/python -m benchmarks $(ONLY)

protos: install
	proto/generate.sh
