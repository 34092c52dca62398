name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: ${{ contains(fromJSON('["push", "pull_request"]'), github.event_name) && 25 || 120 }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
        if: github.event_name == 'push' || github.event_name == 'pull_request'
      - run: .ci/run --all
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'

  test:
    strategy:
      fail-fast: false
      matrix:
        # macos-latest has an Arm processor.
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update --no-self-update stable
      - run: cargo test --workspace --features nd4rs/full
