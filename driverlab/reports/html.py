"""report.html: one file, with its data and its script inside."""

import base64
import hashlib
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2

from driverlab.reports.coverage import coverage
from driverlab.reports.findings import findings
from driverlab.reports.results import VERDICTS, Result, Results, flaky
from driverlab.reports.truncate import fitted, truncated

ASSETS = Path(__file__).with_name("page")
MOST_LOG_LINES = 4000
# Characters of one scenario's timeline. Its whole history lies beside the page.
ROOM_FOR_FAILURE, ROOM_FOR_PASS = 3_000_000, 250_000
# A pod's log has the kubelet's time stamps; Kubernetes' own programs write klog's, in UTC on our nodes.
STAMPED = re.compile(r"(\d{4}-\d\d-\d\dT\S+) (.*)")
KLOG = re.compile(r"\b[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+) +\d+ (.*)")


def render(results: Results, folder: Path) -> bytes:
    script = (ASSETS / "timeline.js").read_text(encoding="utf-8")
    ordered = sorted(results.scenarios, key=lambda result: VERDICTS.index(result.verdict))
    template = jinja2.Environment(autoescape=True).from_string((ASSETS / "report.html").read_text(encoding="utf-8"))
    page = template.render(
        results=results,
        scenarios=[(truncated(result), _timeline(result, folder)) for result in ordered],
        findings=findings(results),
        coverage=coverage(results),
        flaky=flaky(results.scenarios),
        style=(ASSETS / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.replace("\0", "\ufffd").encode(errors="backslashreplace")


def _timeline(result: Result, folder: Path) -> str | None:
    """As JSON that cannot end its script element. The page parses it only when the scenario is opened."""
    try:
        evidence = folder / str(result.folder)
        history: dict[str, Any] = json.loads((evidence / "history.json").read_bytes())
    except (OSError, ValueError):
        return None
    history["failures"] = [failure.time for failure in result.failures]
    history["logs"] = _log_lines(evidence, history["began"], history["seconds"])
    return fitted(history, ROOM_FOR_PASS if result.verdict in ("passed", "skipped") else ROOM_FOR_FAILURE)


def _log_lines(evidence: Path, began: float, seconds: float) -> list[tuple[float, str, str]]:
    lines, year = [], datetime.fromtimestamp(began).year
    for path in evidence.rglob("*.log"):
        source = path.relative_to(evidence).with_suffix("").as_posix()
        for line in (
            path.read_text(encoding="utf-8", errors="replace").splitlines() if "control-plane" not in source else ()
        ):
            if klog := None if "pods/" in source else KLOG.search(line):
                line = f"{year}-{klog[1]}-{klog[2]}T{klog[3]}Z {klog[4]}"
            try:
                when = datetime.fromisoformat(match[1]).timestamp() - began if (match := STAMPED.match(line)) else None
            except ValueError:
                continue
            if match and when is not None and 0 <= when <= seconds:
                lines.append((round(when, 3), source, match[2][:500]))
    return sorted(lines)[-MOST_LOG_LINES:]
