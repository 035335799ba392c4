"""In GitHub Actions: a job summary, and an annotation for each failure."""

import html
import os
import re
import sys

from driverlab.reports.abridging import abridged
from driverlab.reports.results import Results


def announce(results: Results) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for result in map(abridged, results.scenarios):
        if result.verdict not in ("passed", "skipped"):
            title = _escaped(f"{result.id}: {result.verdict}").replace(":", "%3A").replace(",", "%2C")
            print(f"\n::error title={title}::{_escaped(result.details())}", file=sys.stderr)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        rows = [
            f"| {_cell(r.id)} | {r.verdict} | {r.seconds:.1f} | {_cell(r.reason or '')} |" for r in results.scenarios
        ]
        head = [
            f"### driverlab: {results.tally()}",
            "",
            "| Scenario | Verdict | Seconds | Reason |",
            "|---|---|---|---|",
        ]
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as summary:
            summary.write("\n".join([*head, *rows, "", ""]))


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _cell(text: str) -> str:
    """Text from a cluster must not become Markdown."""
    return re.sub(r"[|`*_\[\]\\~!]", lambda match: f"&#{ord(match[0])};", html.escape(" ".join(text.split())[:300]))
