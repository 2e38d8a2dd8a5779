"""The instruments. They read files and items, and record nothing.

Those that work on files alone take no project, or take one only for the item that they name.
What reads the log is imported only then, since it takes longer to load than they take to run.
"""

from collections.abc import Sequence
from shlex import quote
from typing import TYPE_CHECKING, Any, TypedDict

from hpp.errors import Unmet, refuse, require
from hpp.evidence.files import hash_file
from hpp.formats import (
    context_file,
    decision_file,
    documents,
    fields,
    retrieval_file,
)
from hpp.instruments import citations, decisions, retrieval, scoring
from hpp.instruments.context import USUAL_BUDGET, Block, Compiled, compile_blocks

if TYPE_CHECKING:
    from hpp.app.project import Project

USUAL_TIMEOUT = 10.0
USUAL_RECALL = 0.8

_VERDICTS = ("pass", "warn", "fail")


class FindingsReport(TypedDict):
    file: str
    lens: str | None
    subject_sha256: str
    inspected: list[str]
    verdict: str
    findings: list[dict[str, Any]]


class CheckedFindings(TypedDict):
    verdict: str
    item: str | None
    reports: list[FindingsReport]


class Decision(TypedDict):
    question: str
    method: str
    direction: str
    status: str
    advised: str | None
    declared: str | None
    effective: str | None
    raised: bool


def compile_context(
    project: "Project | None",
    item: str | None = None,
    *,
    file: str | None = None,
    budget: int = USUAL_BUDGET,
) -> Compiled:
    """The blocks of an item, of a file, or of both. With no project there is no item."""
    blocks = _blocks_of(project, item)
    if file is not None:
        blocks += [Block(*row) for row in context_file.blocks(file)]
    return compile_blocks(blocks, budget)


def _blocks_of(project: "Project | None", item: str | None) -> list[Block]:
    if not project:
        return []
    from hpp.app.item_context import item_blocks

    return item_blocks(project, item)


def check_findings(
    project: "Project | None", files: Sequence[str], *, item: str | None = None, subject: str = ""
) -> CheckedFindings:
    """`subject` is a file or its SHA-256. With a project, it is the item's present change."""
    reports = [_report(path) for path in files]
    name = None
    if project:
        from hpp.app.item_context import present_change

        name, digests = present_change(project, item)
        what, fix = f"the present change of {name}", f"hpp review {name}"
    else:
        digests = [_digest_of(subject)] if subject else []
        what, fix = "the subject", "hpp findings check --help"
    require(
        Unmet(
            "wrong-subject",
            f"{each['file']} is about {each['subject_sha256']}, and {what} is {digests[0]}",
            fix,
        )
        for each in reports
        if digests and each["subject_sha256"] not in digests
    )
    if not reports:
        raise refuse("usage", "name at least one findings file", "hpp findings check --help")
    worst = max((each["verdict"] for each in reports), key=_VERDICTS.index)
    return {"verdict": worst, "item": name, "reports": reports}


def _report(path: str) -> FindingsReport:
    from hpp.formats import findings_file
    from hpp.protocol.frozen import asdict

    report = findings_file.load_report(path)
    severities = {each.severity for each in report.findings}
    # A checker may be stricter than its findings, and never more lenient.
    failed = "high" in severities or report.says == "fail"
    return {
        "file": path,
        "lens": report.lens or None,
        "subject_sha256": report.subject_sha256,
        "inspected": list(report.inspected),
        "verdict": "fail" if failed else "warn" if severities else "pass",
        "findings": [asdict(each) for each in report.findings],
    }


def _digest_of(subject: str) -> str:
    if fields.is_sha256(subject):
        return subject.lower()
    try:
        return hash_file(subject)[1]
    except OSError as error:
        message = f"the subject {subject} is no SHA-256, and cannot be read: {error.strerror}"
        raise refuse("bad-file", message, f"ls {quote(subject)}") from error


def check_citations(
    project: "Project | None",
    text_file: str,
    *,
    item: str | None = None,
    sources: str | None = None,
    marker: str = citations.MARKER,
    max_per_sentence: int = citations.MOST_PER_SENTENCE,
) -> citations.Citations:
    """The ids that may be cited are those in the `sources` file and those of the item's blocks."""
    if not (written := documents.read_text(text_file)).strip():
        raise documents.bad_file(text_file, "it is empty")
    known = [block.source for block in _blocks_of(project, item)]
    known += [] if sources is None else context_file.source_ids(sources)
    return citations.check(written, known, marker, max_per_sentence)


def evaluate_retrieval(
    suite: str,
    *,
    command: Sequence[str] = (),
    k: int | None = None,
    timeout: float = USUAL_TIMEOUT,
    min_recall: float = USUAL_RECALL,
    max_failures: int = 0,
    junit: str = "",
) -> scoring.Scored:
    loaded = retrieval_file.load(suite)
    loaded = loaded._replace(k=k or loaded.k)
    result = retrieval.evaluate(loaded, command, timeout, min_recall, max_failures)
    if junit:
        scoring.write_junit(junit, "retrieval", result)
    return result


def evaluate_decisions(
    suite: str,
    *,
    command: Sequence[str] = (),
    timeout: float = USUAL_TIMEOUT,
    thresholds: decisions.Thresholds = decisions.USUAL_THRESHOLDS,
    junit: str = "",
) -> scoring.Scored:
    result = decisions.evaluate(decision_file.load_suite(suite), command, timeout, thresholds)
    if junit:
        scoring.write_junit(junit, "decide", result)
    return result


def validate_decision(file: str) -> Decision:
    """A valid record is well formed. That does not prove that its advice is good."""
    record = decision_file.load(file)
    effective = decisions.effective(record)
    return {
        "question": record.question.id,
        "method": record.method,
        "direction": record.direction,
        "status": record.advice.status,
        "advised": record.advice.value,
        "declared": record.declared,
        "effective": effective,
        "raised": effective != record.declared,
    }
