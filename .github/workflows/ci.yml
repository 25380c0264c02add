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
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python-version }}
          cache: pip
      - run: make test
      - if: matrix.python-version == '3.11'
        run: make corpus

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4

      - name: gradlint's own code is clean
        uses: ./
        with:
          paths: |
            gradlint
            rules

      - name: Write a hazard
        run: |
          printf 'import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n' > "$RUNNER_TEMP/hazard.py"
      - id: hazard
        uses: ./
        continue-on-error: true
        with:
          paths: hazard.py
          args: --select GRD1
          output-format: sarif
          output-file: gradlint.sarif
          working-directory: ${{ runner.temp }}
          python-version: "3.11"
      - name: The hazard failed the step and is in the report
        env:
          OUTCOME: ${{ steps.hazard.outcome }}
        run: |
          test "$OUTCOME" = failure
          jq -e '.runs[0].results[0].ruleId == "GRD101"' "$RUNNER_TEMP/gradlint.sarif"

  actionlint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: docker://rhysd/actionlint:1.7.7
