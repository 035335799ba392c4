"""In GitHub Actions: a job summary, and an annotation for each finding."""

import html
import os
import re
import sys

from driverlab.progress import plain
from driverlab.reports.findings import Finding, findings
from driverlab.reports.results import Result, Results
from driverlab.reports.truncate import truncated

# GitHub keeps no more of each level for a step.
MOST_ANNOTATIONS, LONGEST_ANNOTATION = 10, 4096


def announce(results: Results) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    found = findings(results)
    errors = [_annotation(each) for each in found if each.word == "Failure" or _is_counted(each)]
    unexplained = [each for each in map(truncated, results.scenarios) if each.is_bad and not _is_explained(each)]
    errors += {
        each.details(): (f"{each.id}: {each.verdict}", each.details()) for each in reversed(unexplained)
    }.values()
    errors += [("Not checked", sentence) for sentence in results.missing]
    _annotate_all("error", errors)
    _annotate_all(
        "warning", [_annotation(each) for each in found if each.word == "Warning" and not each.failure.harmless]
    )
    _annotate_all("notice", [("Gone from the baseline", finding) for finding in results.gone])
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        rows = [
            f"| {_cell(r.id)} | {r.verdict} | {r.seconds:.1f} | {_cell(r.reason or '')} |" for r in results.scenarios
        ]
        head = [f"### driverlab: {results.tally()}", "", *map(_section, found)]
        table = ["| Scenario | Verdict | Seconds | Reason |", "|---|---|---|---|", *rows]
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(plain("\n".join([*head, *table, "", ""])))


def _is_counted(finding: Finding) -> bool:
    return finding.failure.harmless and finding.failure.accepted_because is None


def _is_explained(result: Result) -> bool:
    return bool(result.verdict == "failed" and result.failures and all(each.cause for each in result.failures))


def _annotation(finding: Finding) -> tuple[str, str]:
    return finding.failure.rule_id or finding.scenarios[0], finding.failure.text()


def _annotate_all(level: str, annotations: list[tuple[str, str]]) -> None:
    if len(annotations) > MOST_ANNOTATIONS:
        more = [title for title, _ in annotations[MOST_ANNOTATIONS - 1 :]]
        annotations = [
            *annotations[: MOST_ANNOTATIONS - 1],
            (f"{len(more)} more", f"See the summary: {', '.join(more)}"),
        ]
    for title, text in annotations:
        _annotate(level, title, text[:LONGEST_ANNOTATION])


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
