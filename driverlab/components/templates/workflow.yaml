name: driverlab

on: [push, pull_request]

permissions:
  contents: read

env:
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
      - uses: actions/cache@v5
        with:
          path: ${{ env.DRIVERLAB_CACHE }}
          key: driverlab-${{ matrix.k8s }}-${{ vars.DRIVERLAB_SOURCE }}
      # Set the repository variable DRIVERLAB_SOURCE to where you get driverlab: git+URL@COMMIT, or a wheel's path.
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.DRIVERLAB_SOURCE }}
      # Build your driver here, if component.yaml names its binary and has no `build` for it.
      - run: sudo --preserve-env env "PATH=$PATH" driverlab check . --k8s ${{ matrix.k8s }}
      - if: always()
        run: sudo chown -R "$USER" "$DRIVERLAB_CACHE" .
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: driverlab-${{ matrix.k8s }}
          path: driverlab-report/
