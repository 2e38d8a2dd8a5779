"""Test results from JUnit XML."""

import json
from collections import Counter
from typing import Literal

from hpp.protocol.runs import Tests
from hpp.secrets import scrub

Status = Literal["passed", "skipped", "failed"]
Case = tuple[str, Status]

_BEST_FIRST = ("passed", "skipped", "failed")


def parse(report: bytes) -> list[Case]:
    """Each test's id and status. The totals in headers are not trusted. Raises ValueError."""
    from junitparser import JUnitXml, JUnitXmlError, TestSuite

    cases: list[Case] = []
    try:
        # The root is read as a suite because Node's runner puts cases directly under it.
        for case in TestSuite.fromelem(JUnitXml.fromstring(report)):  # type: ignore[no-untyped-call]
            status: Status = "skipped" if case.is_skipped else "passed"
            # Node gives a `todo` test that fails, as it may, both marks.
            excused = any(each.type == "todo" for each in case.result)
            if (case.is_failure or case.is_error) and not excused:
                status = "failed"
            cases.append((f"{case.classname or ''}::{case.name or ''}", status))
    except (SyntaxError, LookupError, RecursionError, JUnitXmlError) as error:
        raise ValueError(str(error)) from error
    return cases


def count(cases: list[Case]) -> Tests:
    counts = Counter(status for _, status in cases)
    return Tests(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])


def by_id(cases: list[Case]) -> bytes:
    """A JSON object of each id's status, the worst if it ran twice. Ids can quote parameters."""
    worst_last = sorted(cases, key=lambda case: _BEST_FIRST.index(case[1]))
    statuses = {scrub(name): status for name, status in worst_last}
    return json.dumps(statuses, sort_keys=True, separators=(",", ":")).encode()
