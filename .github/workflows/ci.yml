name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.script }}
    runs-on: ubuntu-24.04
    # Debian 12 has the oldest supported libraries. The tests make namespaces, and need room for
    # shared memory.
    container:
      image: debian:12
      options: --privileged --shm-size=2g --init
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        script: >-
          ${{ fromJSON((github.event_name == 'push' || github.event_name == 'pull_request')
          && '["test", "test-package", "test-versions"]'
          || '["test-long", "test-rails", "test-netty", "test-groups", "test-hosts", "test-rdma", "test-containers",
          "test-spark", "test-churn", "test-sanitizers", "test-stress", "fuzz", "soak"]') }}
    steps:
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates git
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          # test-package builds the last release from the history.
          fetch-depth: ${{ matrix.script == 'test-package' && '0' || '1' }}
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.script == 'test-versions' || matrix.script == 'test-package'
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: |
            25
            17
          cache: maven
      - run: JAVA25_HOME=$JAVA_HOME_25_X64 ci/${{ matrix.script }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: reports-${{ matrix.script }}
          path: |
            **/target/surefire-reports
            target/jvm-logs
            target/fuzz/*.log
            target/fuzz/*-crash-*
            target/sanitizers/reports
            target/stress
