"""Adapting a chart's objects on their way from Helm to the cluster. Helm runs this module as its post-renderer."""

import os
import pickle
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from driverlab.components import rendering
from driverlab.files import write_atomically
from driverlab.kube import Object
from driverlab.yamlfiles import dump, dump_all

NAME = "driverlab-post-render"
Adapter = Callable[[list[Object]], list[Object]]


def arrange(adapter: Adapter, folder: Path, environment: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Helm's flag and environment for it. Helm 3 takes the name as a program's, and Helm 4 as a plugin's."""
    job = write_atomically(folder / NAME / "adapter", pickle.dumps(adapter))
    write_atomically(
        folder / NAME / NAME, f"#!/bin/sh\nexec {shlex.join([sys.executable, '-m', __name__, str(job)])}\n", 0o700
    )
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": NAME, "version": "1.0.0", "runtime": "subprocess"}
    write_atomically(
        folder / NAME / "plugin.yaml",
        dump({**plugin, "runtimeConfig": {"platformCommand": [{"command": NAME}]}}),
    )
    path = os.pathsep.join([str(folder / NAME), environment["PATH"]])
    return [f"--post-renderer={NAME}"], {**environment, "PATH": path, "HELM_PLUGINS": str(folder)}


if __name__ == "__main__":
    adapt: Adapter = pickle.loads(Path(sys.argv[1]).read_bytes())
    objects = rendering.parse(sys.stdin.buffer.read().decode(errors="replace"), "the chart", chart=True)
    sys.stdout.buffer.write(dump_all(adapt(objects)).encode())
