name: integration

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  integration:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/fission-local
          key: integration-${{ runner.os }}-${{ hashFiles('fission_local/**/*.py', 'integration/*.py') }}
          restore-keys: integration-${{ runner.os }}-
      - run: make integration
