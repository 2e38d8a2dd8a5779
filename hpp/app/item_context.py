"""What an agent needs to know about an item, as blocks with the most needed first."""

import re
from collections.abc import Iterator
from typing import Any

from hpp.app.assessor import Assessor
from hpp.app.dossier import dossier
from hpp.app.progress import describe
from hpp.app.project import Project
from hpp.errors import require
from hpp.instruments.context import Block
from hpp.protocol import gates
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import item_named
from hpp.protocol.standing import under_way
from hpp.protocol.work import Finding, Spec
from hpp.secrets import scrub

_OUTPUT_CHARACTERS = 2000


def item_blocks(project: Project, item: str | None) -> list[Block]:
    """Scrubbed, so that a key in a diff does not refuse the whole context."""
    assessor = Assessor(project)
    with project.log.read() as ledger:
        found = project.item(ledger, item)
        facts, status = assessor.facts(ledger, found), describe(assessor, ledger, found)
        state = f"State: {status['ended'] or status['state']} ({status['why']})"
        blocks = [
            Block("spec", 100, _spec(found.spec)),
            Block("state", 90, f"{state}\nNext: {status['next']}"),
            *_findings(status["findings"]),
            *_failed_checks(project, facts),
        ]
        for name in found.spec.depends_on:
            title = item_named(ledger, name).spec.title
            blocks.append(Block(f"after/{name}", 40, f"Comes after {name}: {title}"))
        if facts.bytes and facts.bytes.paths:
            shown = dossier(assessor, ledger, facts, with_diff=True)
            blocks.append(Block("summary", 50, f"Changed so far:\n{shown['summary'].rstrip()}"))
            blocks += _diffs(shown["diff"] or "")
    return [Block(scrub(source), priority, scrub(content)) for source, priority, content in blocks]


def _spec(spec: Spec) -> str:
    rows = [f"Item {spec.id}: {spec.title}", *(f"Accept: {c.text}" for c in spec.acceptance)]
    return "\n".join([*rows, *(f"Scope: {glob}" for glob in spec.scope)])


def _findings(findings: list[dict[str, Any]]) -> Iterator[Block]:
    for number, each in enumerate(findings, 1):
        said = Finding(each["claim"], each["severity"], each["file"], each["line"])
        fix = f"\nFix: {each['fix']}" if each["fix"] else ""
        yield Block(f"finding/{number}", 80, f"Finding: {said}{fix}")


def _failed_checks(project: Project, facts: Facts) -> Iterator[Block]:
    for result in facts.evidence.run.results if facts.evidence else ():
        if result.outcome != "passed":
            kept = project.log.blobs.shown(result.output_blob)
            end = kept.decode(errors="replace").rstrip()[-_OUTPUT_CHARACTERS:]
            heading = f"Check {result.name}: {result.outcome}, {result.detail}. Its output ends:"
            yield Block(f"check/{result.name}", 70, f"{heading}\n{end}")


def _diffs(patch: str) -> Iterator[Block]:
    """One block a file, so that a large file does not keep the small ones out."""
    for piece in filter(None, re.split(r"(?m)^(?=diff --git )", patch)):
        path = re.split(r' "?b/', piece.partition("\n")[0])[-1].removesuffix('"')
        yield Block(f"diff/{path}", 20, piece.rstrip("\n"))


def present_change(project: Project, item: str | None) -> tuple[str, list[str]]:
    """The item's id, its change digest, then the digests that carry over to that change."""
    with project.log.read() as ledger:
        found = project.item(ledger, item)
        if found.verified and found.pinned:
            return found.id, [found.pinned.digest]
        require(under_way(found))
        facts = Assessor(project).facts(ledger, found)
    if not facts.bytes:
        require(gates.fresh_evidence(facts))
    assert facts.bytes
    return found.id, [facts.bytes.change.digest, *facts.same_change]
