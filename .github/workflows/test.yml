name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The tests that need no Node: the built binary against the imitation of DSH, with the system's own git.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash # On Windows this puts Git's sh on PATH, without which some tests skip.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -timeout 40m ./...

  # Both real hosts for each change, and each week the newest DSH on npm.
  real-dsh:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: sudo apt-get update && sudo apt-get install -y bubblewrap fish git-lfs tmux
      - name: Let bubblewrap make its namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: |
          version=$(npm view @deepseek-ai/dsh version)
          echo "DSH $version" >>"$GITHUB_STEP_SUMMARY"
          echo "DSH_VERSION=$version" >>"$GITHUB_ENV"
      - run: make test
