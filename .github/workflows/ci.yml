name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python-version: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.python-version }}
          cache: pip
      - run: make test
      - if: matrix.python-version == '3.11'
        run: make corpus

  without-frameworks:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, tests: tests }
          - { os: macos-latest, tests: tests }
          # The other tests use signals, named pipes, or file names that Windows forbids.
          - os: windows-latest
            tests: >-
              tests/analysis tests/rules tests/config/test_patterns.py
              tests/source/test_against_ipython.py tests/source/test_notebook_source.py
              tests/cli/test_baselines.py tests/cli/test_windows_arguments.py
              tests/server/test_server_lifecycle.py
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.14"
          cache: pip
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest -n auto --dist loadfile -m "not frameworks" ${{ matrix.tests }}

  action:
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest }
          - { os: ubuntu-latest, container: "buildpack-deps:noble" }
          - { os: macos-latest }
          - { os: windows-latest }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0

      - name: gradlint's own code is clean
        uses: ./
        with:
          paths: |
            gradlint
            rules

      - name: Write a hazard
        run: |
          mkdir hazard
          printf 'import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n' > hazard/hazard.py
      - id: hazard
        uses: ./
        continue-on-error: true
        with:
          paths: hazard.py
          args: --select GRD1
          output-format: sarif
          output-file: gradlint.sarif
          working-directory: hazard
          python-version: "3.11"
      - name: The hazard failed the step and is in the report
        env:
          OUTCOME: ${{ steps.hazard.outcome }}
        run: |
          test "$OUTCOME" = failure
          grep '"ruleId": "GRD101"' hazard/gradlint.sarif

  actionlint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: docker://rhysd/actionlint:1.7.7
