"""The simulator's hand on each node: it plugs in and pulls out what the cloud says."""

import json
import logging
import os
import urllib.request
from pathlib import Path

from runtime.common import process
from runtime.vcd_simulator.devices import Devices

log = logging.getLogger(__name__)


def main() -> None:
    ending, node = process.begin(), os.environ["NODE_NAME"]
    devices = Devices(node, Path("/host/dev"), Path("/shared/vcd/disks"), Path("/shared/loop-devices"))
    problem = ""
    while not ending.is_set():
        try:
            devices.tidy()
            body = json.dumps({"vm": node, "plugged": list(devices.held), "problem": problem}).encode()
            request = urllib.request.Request(
                f"{os.environ['SIMULATOR']}/report", body, {"X-Control-Token": os.environ["CONTROL_TOKEN"]}
            )
            with urllib.request.urlopen(request, timeout=4) as reply:
                wanted = set(json.load(reply))
        except OSError as error:
            log.warning("the simulator does not answer: %s", error)
            ending.wait(0.5)
            continue
        try:
            for disk in devices.held.keys() - wanted:
                devices.unplug(disk)
            for disk in wanted - devices.held.keys():
                devices.plug(disk)
            problem = ""
        except OSError as error:
            log.error(problem := f"{node} cannot make a loop device: {error}")
            ending.wait(0.5)


if __name__ == "__main__":
    main()
