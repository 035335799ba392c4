name: driverlab

on: [push, pull_request]

permissions:
  contents: read

env:
  # Where pip gets driverlab: git+URL@COMMIT, or a wheel's path. A fork's pull request could read no repository variable.
  DRIVERLAB_SOURCE: SOURCE_OF_DRIVERLAB
  DRIVERLAB_CACHE: /tmp/driverlab-cache

jobs:
  check:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        k8s: ["1.37", "1.36", "1.35"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - id: cache
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.DRIVERLAB_CACHE }}
          key: driverlab-${{ matrix.k8s }}-${{ hashFiles('.github/workflows/driverlab.yaml') }}
      - run: pip install "$DRIVERLAB_SOURCE"
      # Build your driver here, if component.yaml names its binary and has no `build` for it.
      # To fail only for new findings, commit the file that `driverlab check . --write-baseline` writes.
      - run: |
          if [ -f driverlab-baseline.yaml ]; then set -- --baseline; fi
          sudo --preserve-env env "PATH=$PATH" driverlab check . "$@" --minutes 20 --k8s ${{ matrix.k8s }}
      - if: always()
        run: sudo mkdir -p "$DRIVERLAB_CACHE" && sudo chown -R "$USER" "$DRIVERLAB_CACHE" .
      - if: always() && steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ${{ env.DRIVERLAB_CACHE }}
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: driverlab-${{ matrix.k8s }}
          path: driverlab-report/
