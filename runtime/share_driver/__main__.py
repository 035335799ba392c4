import argparse
from pathlib import Path

import durationpy

from driverlab.kube import Client
from runtime.common import nodeplugin, process
from runtime.common.serving import SERVICES, Identity
from runtime.share_driver.following import Follower
from runtime.share_driver.lookups import Lookups
from runtime.share_driver.node import NodeService
from runtime.share_driver.shares import EXCLUDED_NAMESPACES
from runtime.share_driver.volumes import Volumes


def duration(text: str) -> float:
    seconds = float(durationpy.from_str(text).total_seconds())
    if seconds <= 0:
        raise ValueError(text)
    return seconds


def namespaces(text: str) -> set[str]:
    """A comma-separated list, in which the word `defaults` stands for the documented 25."""
    names = {name.strip() for name in text.split(",")} - {""}
    return names - {"defaults"} | set(EXCLUDED_NAMESPACES if "defaults" in names else ())


def main() -> None:
    parser = argparse.ArgumentParser(prog="share-driver")
    nodeplugin.add_options(parser, "csi-driver-projected-resource.openshift.io")
    parser.add_argument("--maxvolumespernode", type=int, default=0)
    parser.add_argument("--share-relist-interval", type=duration, default="10m")
    parser.add_argument("--excluded-namespaces", type=namespaces, default="defaults", help=namespaces.__doc__)
    parser.add_argument("--state-dir", type=Path, default=Path("/var/lib/share-driver"))
    options = parser.parse_args()
    ending = process.begin()

    lookups = Lookups(Client.in_cluster(timeout=10), options.excluded_namespaces)
    volumes = Volumes(options.state_dir)
    volumes.recover()
    follower = Follower(lookups, volumes, options.share_relist_interval)
    follower.start()
    node = NodeService(options.nodeid, options.maxvolumespernode, lookups, volumes, follower)
    nodeplugin.run(options, {SERVICES["Identity"]: Identity(options.drivername), SERVICES["Node"]: node}, ending)


if __name__ == "__main__":
    main()
