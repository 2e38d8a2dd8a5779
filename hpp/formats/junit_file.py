"""Writing a JUnit XML report."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from hpp.formats import documents

Mark = Literal["failure", "error", "skipped"]

_TOTALS = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


class Case(NamedTuple):
    """One with no `faults` passed, whatever its `mark`."""

    group: str
    name: str
    mark: Mark
    faults: Sequence[str]
    seconds: float = 0


def write(path: str, title: str, cases: Iterable[Case], seconds: float = 0) -> None:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=_inert(title), time=str(seconds))
    for case in cases:
        names = {"classname": _inert(case.group), "name": _inert(case.name)}
        test = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if faults := list(map(_inert, case.faults)):
            ElementTree.SubElement(test, case.mark, message=faults[0]).text = "\n".join(faults)
    for name, found in _TOTALS.items():
        suite.set(name, str(len(suite.findall(found))))
    ElementTree.indent(root)
    body = ElementTree.tostring(root, "unicode")
    documents.write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n')


def _inert(words: str) -> str:
    """XML cannot hold control characters or lone surrogates, even escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in words)
