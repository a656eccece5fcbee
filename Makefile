# Each target sets up what it needs in $(VENV). Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
VENV ?= .venv
# Empty files that say what is installed.
STAMPS := .make
# The versions that the tests install. `make test-newest` replaces both.
LOCKED := --constraint lock/python.txt
HIGHEST_TOKENIZERS := --requirement lock/tokenizers.txt
# The range of the extra "encoder", whose two ends differ in their APIs.
LOWEST_TOKENIZERS := tokenizers==0.23.1
ANY_TOKENIZERS := tokenizers<2

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH):$(HOME)/.cargo/bin
export VIRTUAL_ENV := $(abspath $(VENV))
MATURIN := 'maturin>=1.17,<2'
PIP := $(BIN)/python -m pip install --quiet
SOURCES := pyproject.toml skinny/pyproject.toml lock/python.txt Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test test-newest lock test-arm lint bench wheel tools

# The install with no torch, unless the full one is already there.
demo: $(STAMPS)/$(if $(wildcard $(BIN)/pytest),dev,skinny)
	$(BIN)/dsgc-fast demo

test: lint $(STAMPS)/tokenizers
	cargo test --locked -p dsgc-core
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# The same tests on the newest versions that pyproject.toml allows, in a new environment each time.
NEWEST := $(abspath $(VENV))-newest
test-newest:
	rm -rf '$(NEWEST)'
	$(MAKE) test VENV=$(NEWEST) STAMPS=$(NEWEST)/stamps LOCKED= HIGHEST_TOKENIZERS="'$(ANY_TOKENIZERS)'"

# Pins the newest versions that serve every platform and Python. `make lock UPGRADE=` keeps what it can.
UPGRADE ?= --upgrade
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--fork-strategy fewest --custom-compile-command 'make lock' $(UPGRADE)
lock: $(BIN)/maturin
	$(PIP) $(LOCKED) uv
	$(COMPILE) pyproject.toml --extra dev --group tools --output-file lock/python.txt
	echo '$(ANY_TOKENIZERS)' | $(COMPILE) - --no-deps --output-file lock/tokenizers.txt

# Needs this Rust target, and Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
ARM := aarch64-unknown-linux-gnu
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm: | tools
	cargo test --locked -p dsgc-core --target $(ARM) $(CARGO_FLAGS)

lint: $(STAMPS)/dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml dsgc_fast._native
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# `make bench ONLY=ppmi` runs one topic.
bench: $(STAMPS)/bench
	cargo bench --locked -p dsgc-benches -- $(ONLY)
	$(BIN)/python -m pytest benches -s $(if $(ONLY),-k $(ONLY))

wheel: $(BIN)/maturin | tools
	$(BIN)/maturin build --release --locked --sdist --out dist
	cd skinny && $(BIN)/maturin build --release --locked --out ../dist

tools:
	@command -v cargo >/dev/null || { \
	  echo "Rust is missing. Install it (1.95 or newer) from https://rustup.rs, then run this again."; \
	  exit 1; }

$(BIN)/maturin: | tools
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) $(LOCKED) $(MATURIN)

$(STAMPS)/tokenizers: $(STAMPS)/dev lock/tokenizers.txt
	rm -rf '$(VENV)/tokenizers'
	$(PIP) --no-deps --target $(VENV)/tokenizers/lowest $(LOWEST_TOKENIZERS)
	$(PIP) --no-deps --target $(VENV)/tokenizers/highest $(HIGHEST_TOKENIZERS)
	@touch $@

# The installs are editable, so Python edits need no new build.
$(STAMPS)/skinny: $(SOURCES) $(BIN)/maturin | tools
	@echo "Building and installing into $(VENV), with no torch. The first run takes a few minutes."
	$(PIP) $(LOCKED) --no-build-isolation -e ./skinny
	@mkdir -p $(STAMPS) && touch $@

# The full package, with the extra of the same name. The benchmarks' peers are not locked.
$(STAMPS)/%: $(SOURCES) $(BIN)/maturin | tools
	@echo "Building and installing into $(VENV). The first run fetches torch, and takes some minutes."
	@$(BIN)/python -m pip uninstall --quiet --quiet --yes dsgc-fast-skinny && rm -f $(STAMPS)/skinny
	$(PIP) $(LOCKED) $(MATURIN)
	$(PIP) $(if $(filter dev,$*),$(LOCKED)) --no-build-isolation -e '.[$*]'
	@mkdir -p $(STAMPS) && touch $@
