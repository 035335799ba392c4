"""Prints what the simulated cloud holds, as `csi.backend.command` wants it."""

import json
from pathlib import Path

if __name__ == "__main__":
    state = Path("/shared/vcd/state.json")
    for disk in json.loads(state.read_bytes())["disks"] if state.exists() else []:
        print("volume", disk["name"], disk["id"])
        for vm in disk["vms"]:
            print("attachment", disk["name"], vm)
