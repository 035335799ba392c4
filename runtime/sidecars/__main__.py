import argparse
import os
from pathlib import Path

from driverlab.kube import Client
from runtime.common import process
from runtime.common.work import Work
from runtime.sidecars.attacher import Attacher
from runtime.sidecars.driver import Driver
from runtime.sidecars.provisioner import Provisioner


def main() -> None:
    parser = argparse.ArgumentParser(prog="sidecars")
    parser.add_argument("role", choices=["provisioner", "attacher"])
    parser.add_argument("--csi-address", type=Path, required=True)
    options = parser.parse_args()
    ending, work = process.begin(), Work()
    role = Provisioner if options.role == "provisioner" else Attacher
    work.run(role(Client.in_cluster(), Driver(options.csi_address), work.wake).pending, ending)
    # A call under way is safe to abandon, and could hold up the exit for minutes.
    os._exit(0)


if __name__ == "__main__":
    main()
