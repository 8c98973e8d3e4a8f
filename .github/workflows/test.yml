name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Run each command from the wheel, without extras
        run: python .ci/check_install.py
      - name: Install the development environment
        run: python -m pip install --constraint constraints.txt --editable ".[dev]"
      - name: Lint, and build the manual
        if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy && lint-imports && mkdocs build --strict
      - name: Test
        # The sturdiness tests make pipes, cap memory and read /proc.
        run: >-
          python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
          ${{ runner.os != 'Linux' && '--ignore tests/sturdiness' || '' }}
        env:
          OMP_NUM_THREADS: "1"
