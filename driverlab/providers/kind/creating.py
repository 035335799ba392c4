"""The one module that imports pytest-kind, which is GPL-3.0-or-later.

It runs as a process of its own, since KindCluster writes into the working directory and cannot be interrupted.
"""

import sys
from pathlib import Path


def main(name: str, image: str, kind: str, kubectl: str) -> None:
    from pytest_kind import KindCluster

    KindCluster(name, Path("kind.kubeconfig").resolve(), image, Path(kind), Path(kubectl)).create("kind.yaml")


if __name__ == "__main__":
    main(*sys.argv[1:])
