# Each target sets up what it needs in $(VENV). Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
VENV ?= .venv

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH):$(HOME)/.cargo/bin
export VIRTUAL_ENV := $(abspath $(VENV))
SOURCES := pyproject.toml skinny/pyproject.toml Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test test-arm lint bench wheel tools

# The install with no torch, unless the full one is already there.
demo: .make/$(if $(wildcard $(BIN)/pytest),dev,skinny)
	$(BIN)/dsgc-fast demo

test: lint .make/tokenizers
	cargo test --locked -p dsgc-core
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# Needs this Rust target, and Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
ARM := aarch64-unknown-linux-gnu
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm: | tools
	cargo test --locked -p dsgc-core --target $(ARM) $(CARGO_FLAGS)

lint: .make/dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml dsgc_fast._native
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# `make bench ONLY=ppmi` runs one topic.
bench: .make/bench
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
	$(BIN)/python -m pip install --quiet 'maturin>=1.17,<2'

# The tests try both ends of the range that the extra "encoder" allows, whose APIs differ.
.make/tokenizers: .make/dev
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(VENV)/tokenizers/lowest 'tokenizers==0.23.1'
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(VENV)/tokenizers/highest 'tokenizers<2'
	@touch $@

# The installs are editable, so Python edits need no new build.
.make/skinny: $(SOURCES) $(BIN)/maturin | tools
	@echo "Building and installing into $(VENV), with no torch. The first run takes a few minutes."
	$(BIN)/python -m pip install --quiet --no-build-isolation -e ./skinny
	@mkdir -p .make && touch $@

# The full package, with the extra of the same name.
.make/%: $(SOURCES) $(BIN)/maturin | tools
	@echo "Building and installing into $(VENV). The first run fetches torch, and takes some minutes."
	@$(BIN)/python -m pip uninstall --quiet --quiet --yes dsgc-fast-skinny && rm -f .make/skinny
	$(BIN)/python -m pip install --quiet --no-build-isolation -e '.[$*]'
	@mkdir -p .make && touch $@
