"""The task that runs another test suite in a throwaway environment."""

import sys
from typing import Any

from driverlab.errors import UsageError
from driverlab.flags import ENVIRONMENT, VARIANT
from driverlab.tasks.defining import remainder, task


@task(*ENVIRONMENT, *VARIANT, "report_dir", "keep")
def run(deploy: str = "", **flags: Any) -> None:
    """Run the command after `--` against a throwaway cluster, and gather evidence if it fails."""
    from driverlab.runner.options import Options
    from driverlab.runner.wrapping import wrap

    if not (argv := remainder()):
        raise UsageError("There is no command to run.", "Give it after `--`, as in: run -- go test ./e2e/...")
    sys.exit(wrap(argv, Options(**flags), [name for name in deploy.split(",") if name]))


TASKS = [run]
