"""The order in which `check` runs its scenarios, and how long each usually takes beside the others."""

# Those that have found the most in other people's code for their time come first.
FIRST = (
    *["contract/mount", "contract/repeated-calls", "contract/arguments", "contract/read-only"],
    *["contract/failing-steps", "contract/driver-restart", "contract/crashes", "contract/unmounted-by-hand"],
    *["contract/faults-on-data", "contract/backend-faults", "contract/concurrent-calls", "contract/node-reboot"],
    *["contract/own-operations", "contract/growth", "contract/snapshots", "contract/clones", "contract/expansion"],
    *["contract/second-pod", "contract/lost-replies", "contract/deleted-in-use", "contract/faults-in-expansion"],
    *["admission/mutation", "admission/updates", "admission/own-operations"],
    *["chart/values", "chart/second-run", "chart/uninstall-race", "chart/own-operations"],
)
CONTRACTS = ("contract", "admission", "chart")
LONGER = {
    **dict.fromkeys(["contract/crashes", "contract/faults-on-data", "contract/backend-faults"], 5),
    **dict.fromkeys(["contract/faults-in-expansion", "contract/failing-steps", "contract/growth"], 3),
    **dict.fromkeys(["contract/concurrent-calls", "contract/node-reboot", "chart/other-values", "chart/crashes"], 2),
}


def rank_of(identifier: str) -> tuple[int, int]:
    """A contract's scenarios stay together, since each contract installs the component in its own way."""
    name, directory = identifier.partition(":")[0], identifier.partition("/")[0]
    return CONTRACTS.index(directory) if directory in CONTRACTS else 0, FIRST.index(name) if name in FIRST else len(
        FIRST
    )


def length_of(identifier: str) -> int:
    return LONGER.get(identifier.partition(":")[0], 1)
