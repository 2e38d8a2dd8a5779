"""A checker's findings: a list, or a table with the list under `findings`."""

from typing import Any, NamedTuple, cast

from hpp.formats import documents, fields
from hpp.formats.table import Table
from hpp.protocol.work import Finding, Severity

_TOP_KEYS = ("findings", "verdict", "schema", "lens", "subject_sha256", "inspected")
_KEYS = ("claim", "severity", "file", "line", "code", "evidence", "fix")
_ALIASES = {"message": "claim", "text": "claim", "summary": "claim", "path": "file"}
_SEVERITIES = {
    "high": "high",
    "medium": "medium",
    "low": "low",
    "critical": "high",
    "blocker": "high",
    "major": "high",
    "minor": "low",
    "info": "low",
}


class Report(NamedTuple):
    """Findings that say which bytes they are about, and what was looked at."""

    lens: str
    subject_sha256: str
    inspected: tuple[str, ...]
    findings: tuple[Finding, ...]
    says: str


def load(path: str) -> tuple[str, tuple[Finding, ...]]:
    return read(documents.load(path), path)


def read(value: Any, source: str) -> tuple[str, tuple[Finding, ...]]:
    """The verdict that the document gives, if any, and its findings."""
    top = Table({"findings": value} if isinstance(value, list) else value, _TOP_KEYS, source)
    return top.choice("verdict", ("pass", "fail"), ""), _findings(top)


def load_report(path: str) -> Report:
    """Stricter than `load`, because no findings means something only if something was inspected."""
    top = Table(documents.load(path), _TOP_KEYS, path)
    if not (inspected := top.texts("inspected")):
        raise top.error("inspected", "list what the checker looked at")
    if top.raw("findings") is None:
        raise top.error("findings", "this is missing: write [] if nothing was found")
    findings, first = _findings(top), dict[object, int]()
    for number, each in enumerate(findings, 1):
        earlier = first.setdefault((each.code or each.claim, each.file, each.line), number)
        if earlier != number:
            raise top.error(f"finding {number}", f"this repeats finding {earlier}")
    subject, says = (
        fields.sha256(top, "subject_sha256"),
        top.choice("verdict", ("pass", "fail"), ""),
    )
    return Report(top.text("lens", ""), subject, inspected, findings, says)


def _findings(top: Table) -> tuple[Finding, ...]:
    rows = [{"claim": row} if isinstance(row, str) else row for row in top.items("findings")]
    return tuple(map(_finding, fields.numbered(rows, "finding", _KEYS, top.source, _ALIASES)))


def _finding(table: Table) -> Finding:
    return Finding(
        table.text("claim"),
        cast(Severity, _SEVERITIES[table.choice("severity", tuple(_SEVERITIES), "medium")]),
        table.text("file", ""),
        table.whole("line", 0) if table.raw("line") not in (None, "", 0, "0") else None,
        table.text("code", ""),
        table.texts("evidence"),
        table.text("fix", ""),
    )
