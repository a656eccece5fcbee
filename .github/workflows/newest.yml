name: Newest dependencies

# Users install the newest versions, and the other workflows the locked ones.
on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: rustup toolchain install 1.95 --profile minimal -c clippy,rustfmt && rustup default 1.95
      - run: make test-newest
