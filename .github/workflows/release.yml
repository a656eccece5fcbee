name: Release

# A tag such as v0.3.0 publishes to PyPI. Run by hand, it only tests, and builds the wheels.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    uses: ./.github/workflows/tests.yml

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64 }
          - { runner: macos-15, target: x86_64, cross: true }
          - { runner: macos-15, target: aarch64 }
          - { runner: windows-2025, target: x64 }
          - { runner: windows-11-arm, target: aarch64, python: arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          architecture: ${{ matrix.python }}
      - name: Point the README's links at this commit
        shell: bash
        run: python .ci/pypi_readme.py "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_SHA"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist
      - name: Try the wheel's kernels
        if: ${{ !matrix.cross }}
        shell: bash
        run: |
          python -m pip install dist/dsgc_fast-*.whl
          python -c "import dsgc_fast as d; assert d.cooccurrence(['a a b']).counts[0, 1] == 1.5"
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Point the README's links at this commit
        shell: bash
        run: python .ci/pypi_readme.py "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_SHA"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/dsgc_fast-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [tests, wheels, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
