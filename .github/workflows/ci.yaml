name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  DRIVERLAB_CACHE: /tmp/driverlab-cache

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: ./inv lint
      - run: ./inv test --quick

  scenarios:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        provider: [local, kind]
        k8s: ["1.36", "1.35"]
        include:
          # driverlab pins no kind image of 1.37.
          - {provider: local, k8s: "1.37"}
          # The packaged fallback.
          - {provider: local, k8s: "1.34"}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/cache@v5
        with:
          path: ${{ env.DRIVERLAB_CACHE }}
          key: driverlab-${{ matrix.provider }}-${{ matrix.k8s }}-${{ hashFiles('driverlab/toolchain/conda.lock.json', 'driverlab/images/python-requirements.lock') }}
      # As root: Ubuntu restricts an ordinary user's namespaces, and the disk scenarios need loop devices.
      - run: sudo --preserve-env env "PATH=$PATH" ./inv e2e --provider ${{ matrix.provider }} --k8s ${{ matrix.k8s }}
      - if: always()
        run: sudo chown -R "$USER" "$DRIVERLAB_CACHE" .
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report-${{ matrix.provider }}-${{ matrix.k8s }}
          path: driverlab-report/
