# Each target sets up what it needs in $(VENV). Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
VENV ?= .venv
# Empty files that say what is installed.
STAMPS := .make
# The versions that the tests install. `make test-newest` empties this.
LOCKED := --constraint lock/python.txt

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH):$(HOME)/.cargo/bin
export VIRTUAL_ENV := $(abspath $(VENV))
MATURIN := 'maturin>=1.17,<2'
PIP := $(BIN)/python -m pip install --quiet
SOURCES := pyproject.toml lock/python.txt Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test quick test-newest lock test-arm lint bench wheel tools browser

# The plain install, unless the tests' is already there.
demo: $(STAMPS)/$(if $(wildcard $(BIN)/pytest),dev,plain)
	$(BIN)/dsgc-fast demo

test: lint browser
	cargo test --locked -p dsgc-core
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# For the labelling page's tests: a `chromium` on the path, or else Playwright's own.
browser: $(STAMPS)/dev
	command -v chromium >/dev/null || $(BIN)/playwright install --only-shell chromium

# The tests that tests/quick.txt lists: some of each folder. Those on real collections skip.
quick: $(STAMPS)/dev
	DSGC_DATA=absent DSGC_REQUIRE_DATA= $(BIN)/python -m pytest @tests/quick.txt --numprocesses 2 --dist loadfile

# `make test` on the newest versions that pyproject.toml allows, in a new environment each time.
NEWEST := $(abspath $(VENV))-newest
test-newest:
	rm -rf '$(NEWEST)'
	$(MAKE) test VENV=$(NEWEST) STAMPS=$(NEWEST)/stamps LOCKED=

# Pins the newest versions that serve every platform and Python. `make lock UPGRADE=` keeps what it can.
UPGRADE ?= --upgrade
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--fork-strategy fewest --custom-compile-command 'make lock' $(UPGRADE)
lock: $(BIN)/maturin
	$(PIP) $(LOCKED) uv
	$(COMPILE) pyproject.toml --extra dev --group tools --output-file lock/python.txt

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
	$(BIN)/python -m pytest benches/test_*.py -s $(if $(ONLY),-k $(ONLY))

wheel: $(BIN)/maturin | tools
	$(BIN)/maturin build --release --locked --sdist --out dist

tools:
	@command -v cargo >/dev/null || { \
	  echo "Rust is missing. Install it (1.95 or newer) from https://rustup.rs, then run this again."; \
	  exit 1; }

$(BIN)/maturin: | tools
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) $(LOCKED) $(MATURIN)

# Installs the extra of the stamp's name, or none for "plain". The benchmarks' peers are not locked.
# The install is editable, so Python edits need no new build.
$(STAMPS)/%: $(SOURCES) $(BIN)/maturin | tools
	@echo "Building and installing into $(VENV). The first run takes some minutes."
	$(PIP) $(LOCKED) $(MATURIN)
	$(PIP) $(if $(filter bench,$*),,$(LOCKED)) --no-build-isolation -e '.$(filter-out [plain],[$*])'
	@mkdir -p $(STAMPS) && touch $@
