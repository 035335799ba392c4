"""junit.xml, for CI systems."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from driverlab.reports.abridging import abridged
from driverlab.reports.results import Results

TAGS = {"failed": "failure", "inconclusive": "failure", "error": "error", "skipped": "skipped"}


def render(results: Results) -> bytes:
    root = Element("testsuites")
    suite = SubElement(
        root, "testsuite", name="driverlab", tests=str(len(results.scenarios)), time=str(results.seconds)
    )
    for result in map(abridged, results.scenarios):
        folder, _, name = result.id.rpartition("/")
        name += f" (run {result.run})" * (result.run > 1)
        case = SubElement(suite, "testcase", classname=_legal(folder), name=_legal(name), time=str(result.seconds))
        if result.measurements:
            properties = SubElement(case, "properties")
            for key, seconds in result.measurements.items():
                SubElement(properties, "property", name=_legal(key), value=str(seconds))
        if tag := TAGS.get(result.verdict):
            outcome = SubElement(case, tag, type=result.verdict, message=_legal(result.reason or ""))
            outcome.text = _legal(result.details())
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _legal(text: str) -> str:
    """XML has no way to hold most control characters."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
