name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # These runners have Docker, so invoke is the real `sam local invoke`.
        targets: [lint test, race, neon, sam invoke, browser integration]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: { go-version-file: go.mod }
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "17" }
      - uses: mamba-org/setup-micromamba@v2
        with: { micromamba-binary-path: "${{ runner.temp }}/bin/micromamba", init-shell: none }
      - if: matrix.targets == 'neon'
        run: sudo apt-get update && sudo apt-get install -y qemu-user
      - run: PATH="$RUNNER_TEMP/bin:$PATH" make ${{ matrix.targets }}
        env: { CHROMIUM: google-chrome }

  dist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-go@v5
        with: { go-version-file: go.mod }
      - run: make dist
      - run: docker compose -f infra/docker/compose.yaml build
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist }
