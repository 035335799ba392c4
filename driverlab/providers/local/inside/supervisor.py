"""An environment's first process: its network, its registry, its loopback relays and its programs."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driverlab.images.serving import Shelf, registry
from driverlab.providers.local.inside import clock, control, errands, halting, kernel
from driverlab.providers.local.inside.relay import relay


def main(folder: Path) -> None:
    plan = json.loads((folder / "supervisor.json").read_text())
    pull = errands.start(plan["pull"])
    connect = errands.start([*plan["outbound"], str(os.getpid())]) if plan["outbound"] else None
    if plan["id_maps"]:
        kernel.become_root(plan["id_maps"])
    kernel.unshare(kernel.NEW_NET | kernel.NEW_MOUNT)
    kernel.run_as_first_process(lambda: _supervise(folder, plan, pull, connect))


def _supervise(
    folder: Path, plan: dict[str, Any], pull: Callable[[str], None], connect: Callable[[str], None] | None
) -> None:
    threading.Thread(target=_end_with_owner, args=[folder], daemon=True).start()
    kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    kernel.mount("proc", "/proc", "proc")
    kernel.mount("driverlab", folder / "memory", "tmpfs", options="mode=0755")
    subprocess.run([*plan["ip"], "-batch", "-"], input="\n".join(plan["network"]), text=True, check=True)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    if connect:
        threading.Thread(target=connect, args=["tap0"], daemon=True).start()
    for descriptor, host, port in plan["relays"]:
        os.set_inheritable(descriptor, False)
        relay(socket.socket(fileno=descriptor), (host, port))
    if plan["clock"]:
        clock.serve(plan["clock"])
    server = registry(Shelf(folder / "images"), tuple(plan["registry"]), pull)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    control.Programs().serve(control.bind(folder / "control.sock"))


def _end_with_owner(folder: Path) -> None:
    """The owner's lock comes free however it ends. Unless it has said to keep the environment, we end too."""
    try:
        with (folder / "owner.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not json.loads((folder / "environment.json").read_text())["throwaway"]:
            return
    except (OSError, ValueError):
        pass
    try:
        halting.halt_all(folder)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
