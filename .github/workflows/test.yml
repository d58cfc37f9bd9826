name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/fission-local
          key: tools-${{ runner.os }}-${{ hashFiles('fission_local/**/*.py') }}
          restore-keys: tools-${{ runner.os }}-
      - run: make test
