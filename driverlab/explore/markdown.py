"""A finding as a page for an issue tracker."""

import re

from driverlab.plans.plan import Plan
from driverlab.reports.results import Failure


def page(failure: Failure, plan: Plan, plan_text: str, replays: str) -> str:
    steps = "\n".join(f"{number}. {operation}" for number, operation in enumerate(plan.operations, 1))
    parts = [
        f"# {failure.cause}",
        f"Found by `driverlab explore`{f' with the sample volume `{plan.volume}`' if plan.volume else ''}. {replays}",
        f"## Steps\n\n{_fenced(steps)}",
        f"## What happens\n\n{_fenced(failure.text())}",
        f"## To repeat it\n\nSave this as `plan.yaml`, point `component` at yours, and run "
        f"`driverlab replay plan.yaml`.\n\n{_fenced(plan_text.strip())}",
    ]
    return "\n\n".join(parts) + "\n"


def _fenced(text: str) -> str:
    """A driver's log stays text, whatever backticks it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
