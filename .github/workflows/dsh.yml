# DSH has a release about every week. scripts/try_dsh.py holds the steps, so anyone can run them.
name: DSH releases

on:
  push:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  try:
    name: ${{ matrix.dsh }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        dsh: [pinned, pypi, "npm:latest", "npm:next"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        if: startsWith(matrix.dsh, 'npm:')
        with:
          node-version: lts/*
          package-manager-cache: false
      - name: Install pnpm
        if: startsWith(matrix.dsh, 'npm:')
        run: npm install --global pnpm@10
      - name: Install bubblewrap, which confined commands need
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Try this DSH
        run: python scripts/try_dsh.py ${{ matrix.dsh }}
