"""Unpacking images for guests beforehand, on the host. Under emulation that would take a minute for each 100 MB."""

import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail, write_atomically
from driverlab.images.image import Image
from driverlab.images.references import Reference
from driverlab.images.serving import Shelf
from driverlab.providers.local import addresses, processes, storage
from driverlab.toolchain import system
from driverlab.waiting import poll

DISK, SIZE = "images.img", 20 << 30
# These would write outside its own directories.
_UNWANTED = ("grpc.v1.cri", "cri.v1.runtime", "cri.v1.images", "internal.v1.opt", "nri.v1.nri")
_SOCKET = "/proc/self/cwd/containerd.sock"


def make_disk(environment: Path, programs: processes.Processes, images: Sequence[Image]) -> None:
    """Make the disk on which each guest's containerd begins. It finds the layers there, whatever it pulls."""
    scratch = environment / "memory/seed"
    outside = Path(f"{programs.root()}{scratch}")
    config = {
        "version": 2,
        "root": f"{scratch}/root",
        "state": f"{scratch}/state",
        "grpc": {"address": _SOCKET},
        "disabled_plugins": [f"io.containerd.{name}" for name in _UNWANTED],
    }
    write_atomically(outside / "config.toml", tomli_w.dumps(config))
    tools, log = system.provide(system.CONTAINERD) / "bin", environment / "seed.log"
    programs.start("seed", processes.in_folder(scratch, [tools / "containerd", "--config=config.toml"]), log)

    def started() -> bool:
        if (status := programs.died().get("seed")) is not None:
            raise EnvironmentFailure(processes.obituary("containerd", status, log))
        return (outside / "containerd.sock").exists()

    poll(started, 30, lambda: EnvironmentFailure("containerd did not start."), every=0.02)
    for image in images:
        Shelf(environment / "images").put(Reference.parse(f"seed:{image.tag}"), image)
        name = f"{addresses.REGISTRY[0]}:{addresses.REGISTRY[1]}/library/seed:{image.tag}"
        pull = [tools / "ctr", f"--address={_SOCKET}", "--namespace=k8s.io", "images", "pull", "--plain-http", name]
        argv = [*programs.entering("net", "mount", "pid"), *map(str, processes.in_folder(scratch, pull))]
        done = subprocess.run(argv, env=processes.ENVIRONMENT, capture_output=True, text=True)
        if done.returncode:
            raise EnvironmentFailure(f"Cannot unpack an image for the nodes: {tail(done.stderr, 2)}")
    programs.stop("seed", signal.SIGTERM)
    storage.make_filesystem(environment / DISK, SIZE, content=outside / "root")
    shutil.rmtree(outside)
