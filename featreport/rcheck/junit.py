"""A check as JUnit XML, which CI services show as tests."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from featreport.rcheck.result import RCheck

SUITE = "featreport check"
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(outcome: RCheck | Exception) -> str:
    """A test for each model, and a skipped one for each part left out. An error is a test too."""
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=SUITE)

    def add(name: str, tag: str | None = None, text: str = "", message: str = "") -> None:
        case = SubElement(suite, "testcase", classname=SUITE, name=name)
        if tag:
            first = text.partition("\n\n")[0]
            SubElement(case, tag, message=" ".join((message or first).split())).text = text

    if isinstance(outcome, Exception):
        add("input", "error", str(outcome))
    else:
        for model in outcome.table["model"].unique():
            part = outcome.of_model(model)
            add(model, None if part.ok else "failure", str(part), part.gist)
        for phrase in outcome.left_out:
            add(phrase, "skipped", "Not compared.")
    suite.set("tests", str(len(suite)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return _NOT_XML.sub("\ufffd", tostring(suites, "unicode", xml_declaration=True)) + "\n"
