"""In GitHub Actions: a job summary, and an annotation for each failure and warning."""

import html
import os
import re
import sys

from driverlab.progress import plain
from driverlab.reports.findings import Finding, findings
from driverlab.reports.results import Results
from driverlab.reports.truncate import truncated


def announce(results: Results) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    found = findings(results)
    for result in map(truncated, results.scenarios):
        if result.is_bad:
            _annotate("error", f"{result.id}: {result.verdict}", result.details())
    for finding in found:
        if finding.word == "Warning":
            _annotate("warning", finding.failure.rule_id or finding.scenarios[0], finding.failure.text())
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        rows = [
            f"| {_cell(r.id)} | {r.verdict} | {r.seconds:.1f} | {_cell(r.reason or '')} |" for r in results.scenarios
        ]
        head = [f"### driverlab: {results.tally()}", "", *map(_section, found)]
        table = ["| Scenario | Verdict | Seconds | Reason |", "|---|---|---|---|", *rows]
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(plain("\n".join([*head, *table, "", ""])))


def _annotate(level: str, title: str, text: str) -> None:
    title = _escaped(title).replace(":", "%3A").replace(",", "%2C")
    print(f"\n::{level} title={title}::{_escaped(text)}", file=sys.stderr)


def _section(finding: Finding) -> str:
    more = {"Met by": ", ".join(finding.scenarios), "Plan": finding.failure.plan, "Again": finding.command}
    rows = [*finding.failure.rows(), *((label, text) for label, text in more.items() if text)]
    # On one line, since an empty one would end the HTML and begin Markdown.
    body = "&#10;".join(html.escape("\n".join(f"{label + ':':<9} {text[:2000]}" for label, text in rows)).splitlines())
    title = html.escape(finding.failure.headline())
    return f"<details><summary><b>{finding.word}</b> {title}</summary><pre>{body}</pre></details>\n"


def _escaped(text: str) -> str:
    return plain(text).replace("%", "%25").replace("\n", "%0A")


def _cell(text: str) -> str:
    """Text from a cluster must not become Markdown."""
    return re.sub(r"[|`*_\[\]\\~!]", lambda match: f"&#{ord(match[0])};", html.escape(" ".join(text.split())[:300]))
