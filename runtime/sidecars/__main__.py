import argparse
import os
from pathlib import Path
from typing import Any

from driverlab.kube import Client
from runtime.common import process
from runtime.common.work import Work
from runtime.sidecars.attacher import Attacher
from runtime.sidecars.driver import Driver
from runtime.sidecars.provisioner import Provisioner
from runtime.sidecars.resizer import Resizer

ROLES = {"provisioner": Provisioner, "attacher": Attacher, "resizer": Resizer}


def main() -> None:
    parser = argparse.ArgumentParser(prog="sidecars")
    parser.add_argument("roles", nargs="+", choices=list(ROLES))
    parser.add_argument("--csi-address", type=Path, required=True)
    options = parser.parse_args()
    ending, work = process.begin(), Work()
    api, driver = Client.in_cluster(), Driver(options.csi_address)
    roles: list[Any] = [ROLES[name](api, driver, work.wake) for name in options.roles]
    work.run(lambda: [job for role in roles for job in role.pending()], ending)
    # A call under way is safe to abandon, and could hold up the exit for minutes.
    os._exit(0)


if __name__ == "__main__":
    main()
