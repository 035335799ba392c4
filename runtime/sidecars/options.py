"""The stock sidecars' flags."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from runtime.common.serving import socket_path

ROLES = ("provisioner", "attacher", "resizer", "registrar", "livenessprobe")
SWITCHES = {
    "leader-election": False,
    "extra-create-metadata": False,
    "strict-topology": False,
    "immediate-topology": True,
    "node-deployment": False,
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="sidecars", allow_abbrev=False, add_help=False)
    parser.add_argument("roles", nargs="+", choices=ROLES)
    parser.add_argument("--csi-address", type=socket_path, default=Path("/run/csi/socket"))
    parser.add_argument("--timeout", type=_duration)
    parser.add_argument("--probe-timeout", type=_duration, default=1)
    parser.add_argument("--plugin-registration-path", type=Path, default=Path("/registration"))
    parser.add_argument("--volume-name-prefix", default="pvc")
    for name in ("default-fstype", "feature-gates", "kubelet-registration-path", "leader-election-namespace"):
        parser.add_argument(f"--{name}", default="")
    parser.add_argument("--http-endpoint", "--health-port", "--metrics-address", dest="port", type=_port)
    for name, default in SWITCHES.items():
        parser.add_argument(f"--{name}", nargs="?", type=_switch, const=True, default=default)
    # Go takes a flag with one dash too.
    return parser.parse_known_args([re.sub("^-(?=[a-z])", "--", each) for each in arguments])[0]


def _duration(text: str) -> float:
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)(ms|s|m|h)", text))


def _port(text: str) -> int:
    return int(text.rpartition(":")[2] or 0)


def _switch(text: str) -> bool:
    return text.lower() in ("1", "t", "true")
