# Builds the archive and the wheel of each system, and keeps them as the run's artifacts.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install --profile minimal ${{ env.RUSTUP_TOOLCHAIN }}
      - run: python packaging/release.py --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: hil-${{ matrix.system }}
          path: dist/
          if-no-files-found: error
