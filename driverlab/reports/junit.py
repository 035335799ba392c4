"""junit.xml, for CI systems."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from driverlab.reports.results import Result, Results
from driverlab.reports.truncate import truncated

TAGS = {"failed": "failure", "inconclusive": "failure", "error": "error", "skipped": "skipped"}


def render(results: Results) -> bytes:
    root = Element("testsuites")
    missing = [Result(id="check/not-checked", verdict="inconclusive", reason=each) for each in results.missing]
    harmless = [
        Result(id=f"check/{each.rule_id}", verdict="failed", reason=each.headline(), failures=[each])
        for each in results.harmless()
    ]
    scenarios = [*results.scenarios, *missing, *harmless]
    suite = SubElement(root, "testsuite", name="driverlab", tests=str(len(scenarios)), time=str(results.seconds))
    for result in map(truncated, scenarios):
        folder, _, name = result.id.rpartition("/")
        name += f" (run {result.run})" * (result.run > 1)
        case = SubElement(suite, "testcase", classname=_legal(folder), name=_legal(name), time=str(result.seconds))
        if properties := _properties(result):
            listed = SubElement(case, "properties")
            for key, value in properties:
                SubElement(listed, "property", name=_legal(key), value=_legal(value))
        if tag := TAGS.get(result.verdict):
            outcome = SubElement(case, tag, type=result.verdict, message=_legal(result.reason or ""))
            plans = [f"Plan:     {failure.plan}" for failure in result.failures if failure.plan]
            again = [f"Again:    {result.command}"] if result.command and result.is_bad else []
            outcome.text = _legal("\n".join([result.details(), *plans, *again]))
        remarks = [f"Warning:\n{failure.text()}" for failure in result.warnings]
        remarks += [f"Accepted:\n{failure.text()}" for failure in result.accepted]
        if remarks or result.notes:
            SubElement(case, "system-out").text = _legal("\n".join([*remarks, *map(str, result.notes)]))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _properties(result: Result) -> list[tuple[str, str]]:
    groups = {"broken rule": result.failures, "warning": result.warnings, "accepted": result.accepted}
    rules = [(name, each.rule_id) for name, failures in groups.items() for each in failures if each.rule_id]
    return [*((key, str(seconds)) for key, seconds in result.measurements.items()), *dict.fromkeys(rules)]


def _legal(text: str) -> str:
    """XML has no way to hold most control characters."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
