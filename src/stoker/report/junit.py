"""A run as JUnit XML, with a case per task."""

import time
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stoker.report.failures import as_text, failure_of
from stoker.report.summary import counts, elapsed
from stoker.schedule.record import RunRecord


def junit_xml(record: RunRecord, clean: Callable[[str], str]) -> bytes:
    """`clean` is applied to every text, and must remove what XML cannot hold."""
    states = counts(record)
    allowed = {task for task in record.forgiven if record.outcomes[task].state == "failed"}
    failed, passed = states.get("failed", 0) - len(allowed), states.get("passed", 0) + states.get("cached", 0)
    totals = {"tests": str(len(record.tasks)), "failures": str(failed), "errors": "0", "time": f"{elapsed(record):.3f}"}
    root = Element("testsuites", totals, name="stoker")
    suite = SubElement(root, "testsuite", totals, name=f"stoker: {record.title}")
    suite.set("skipped", str(len(record.tasks) - failed - passed))
    suite.set("timestamp", time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.began)))
    suite.extend(_case(record, task.name, task.name in allowed) for task in record.tasks)
    for element in root.iter():
        element.attrib = {key: clean(value) for key, value in element.attrib.items()}
        element.text = element.text and clean(element.text)
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _case(record: RunRecord, task: str, is_allowed: bool) -> Element:
    # Consumers follow a case from run to run by these two names, and a build's title changes with what is asked for.
    case = Element("testcase", classname="build" if record.kind == "build" else record.title, name=task)
    outcome = record.outcomes.get(task)
    if outcome is None:
        SubElement(case, "skipped", message="it has not finished")
        return case
    case.set("time", f"{outcome.seconds:.3f}")
    notes = [f"warning: {text}" for text in outcome.warnings]
    state = ": ".join(filter(None, [record.words.get(outcome.shown_state, outcome.shown_state), outcome.cause]))
    if is_allowed:
        SubElement(case, "skipped", message=f"{state} (it may fail)")
    elif outcome.state == "failed":
        failure = failure_of(task, outcome)
        kind = failure.findings[0].kind if failure.findings else "unknown"
        SubElement(
            case, "failure", message=failure.headline, type=kind
        ).text = f"{failure.headline}\n{as_text(failure)}"
    elif not outcome.ok:
        SubElement(case, "skipped", message=state)
    elif outcome.state == "cached":
        notes.insert(0, state)
    if notes:
        SubElement(case, "system-out").text = "\n".join(notes)
    return case
