"""A checker's findings: a list, or a table with the list under `findings`."""

from typing import Any, cast

from hpp.formats import documents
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


def load(path: str) -> tuple[str, tuple[Finding, ...]]:
    return read(documents.load(path), path)


def read(value: Any, source: str) -> tuple[str, tuple[Finding, ...]]:
    """The verdict that the document gives, if any, and its findings."""
    top = Table({"findings": value} if isinstance(value, list) else value, _TOP_KEYS, source)
    findings = []
    for number, row in enumerate(top.items("findings"), 1):
        fields = {"claim": row} if isinstance(row, str) else row
        findings.append(_finding(Table(fields, _KEYS, source, f"finding {number}", _ALIASES)))
    return top.choice("verdict", ("pass", "fail"), ""), tuple(findings)


def _finding(table: Table) -> Finding:
    return Finding(
        table.text("claim"),
        cast(Severity, _SEVERITIES[table.choice("severity", tuple(_SEVERITIES), "medium")]),
        table.text("file", ""),
        int(table.number("line", 0)) if table.raw("line") else None,
        table.text("code", ""),
        table.texts("evidence"),
        table.text("fix", ""),
    )
