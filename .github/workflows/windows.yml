# Builds the MSI on Linux and tries it on real Windows. This workflow has never run: it is only
# linted, by tests/e2e/test_workflow.py.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  package:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    env:
      ETWMETER_CACHE: /var/cache/etwmeter
    steps:
      # Without git, the checkout has no commit to date the packages by.
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ${{ env.ETWMETER_CACHE }}
          key: libraries-${{ hashFiles('cmake/**') }}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist/
          if-no-files-found: error

  install:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      # Windows PowerShell 5.1, which every Windows server has.
      - name: Install, measure, reload and uninstall
        shell: powershell
        run: tests/windows/smoke.ps1 -Msi (Resolve-Path dist/*.msi).Path -Results results
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.os }}
          path: results/
