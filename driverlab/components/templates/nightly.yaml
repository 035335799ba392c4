name: driverlab explore

on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:

permissions:
  contents: read

env:
  # Where pip gets driverlab: git+URL@COMMIT, or a wheel's path.
  DRIVERLAB_SOURCE: SOURCE_OF_DRIVERLAB

jobs:
  explore:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/cache/restore@v5
        with:
          path: driverlab-progress/results.json
          key: driverlab-progress-${{ github.run_id }}
          restore-keys: driverlab-progress-
      - run: pip install "$DRIVERLAB_SOURCE"
      # Build your driver here, if component.yaml names its binary and has no `build` for it.
      - run: |
          if [ -f driverlab-progress/results.json ]; then set -- --resume driverlab-progress; fi
          sudo --preserve-env env "PATH=$PATH" driverlab explore . "$@" --minutes 30 --seed 1 --shard ${{ matrix.shard }}/4
      - if: always()
        run: sudo chown -R "$USER" .
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: driverlab-report/

  merge:
    needs: explore
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/download-artifact@v7
        with: {pattern: shard-*, path: driverlab-shards}
      - run: pip install "$DRIVERLAB_SOURCE"
      - run: driverlab merge driverlab-shards/*
      - if: always()
        run: install -D driverlab-report/results.json driverlab-progress/results.json
      - if: always()
        uses: actions/cache/save@v5
        with:
          path: driverlab-progress/results.json
          key: driverlab-progress-${{ github.run_id }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: driverlab-explore
          path: driverlab-report/
