name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  PYTHONUTF8: 1 # The tests write their samples in the default encoding.

jobs:
  # The tests on real collections skip, since those are no part of the repository.
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.11" }
          - { runner: ubuntu-24.04-arm, python: "3.13" }
          - { runner: macos-15, python: "3.13" }
          - { runner: windows-2025, python: "3.12" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Install, with torch's build for the CPU
        run: |
          python -m pip install --constraint lock/python.txt uv
          python -m uv pip install --system --torch-backend cpu -e ".[test]" \
            --constraints lock/python.txt --build-constraints lock/python.txt
      - run: python -m playwright install --with-deps --only-shell chromium
      - run: cargo test --locked -p dsgc-core
      - run: python -m pytest

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal -c clippy,rustfmt && rustup default 1.95
      - run: make lint

  # `pip install .` brings no torch, so it also serves the systems that torch has no wheel for.
  plain-install:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04 }
          - { runner: macos-15-intel }
          - { runner: windows-11-arm, architecture: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          architecture: ${{ matrix.architecture }}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: python -m pip install --constraint lock/python.txt maturin
      - run: python -m pip install --constraint lock/python.txt --no-build-isolation .
      - run: .ci/try-install
