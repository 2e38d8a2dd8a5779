"""What a checker and an approver are shown of an item."""

from collections.abc import Iterator
from typing import Any, TypedDict

from hpp import text
from hpp.app import rules, workspaces
from hpp.app.assessor import Assessor
from hpp.protocol import gates
from hpp.protocol.cautions import Caution, cautions
from hpp.protocol.config import FILE
from hpp.protocol.frozen import asdict, evolve
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import Ledger, item_named
from hpp.protocol.manifest import reaches
from hpp.protocol.records import ENDED, STARTED, Item
from hpp.protocol.work import EMPTY_CHANGE, Change, Verdict
from hpp.repo import objects
from hpp.repo.locate import Worktree


class Dossier(TypedDict):
    id: str
    title: str
    acceptance: list[str]
    scope: list[str]
    makers: list[dict[str, Any]]
    base: str
    tree: str
    change: str
    paths: list[str]
    summary: str
    diff: str | None
    # What the maker did after the last verdict, leaving out what a new base brought.
    since_last_verdict: str | None
    checks: list[dict[str, Any]]
    verdicts: list[dict[str, Any]]
    warnings: list[dict[str, str]]


def dossier(assessor: Assessor, ledger: Ledger, facts: Facts, *, with_diff: bool) -> Dossier:
    item, now = facts.item, facts.bytes
    assert now
    change, project = now.change, assessor.project
    own = assessor.own_worktree(item)
    worktree = own or project.here
    objects.keep(worktree, change.base, change.tree)
    ignored = workspaces.newly_ignored(project, item, assessor.survey(own)) if own else []
    earlier = item.verdicts or (item_named(ledger, item.replaces).verdicts if item.replaces else ())
    moved_on = earlier and earlier[-1].review.change.digest not in facts.same_change
    # In a team, the bytes that were judged may never have left their clone.
    comparable = with_diff and moved_on and objects.exists(worktree, earlier[-1].review.change.tree)
    since = _since(worktree, earlier[-1].review.change, change) if comparable else None
    summary, diff, conflicted = objects.overview(
        worktree, change.base, change.tree, with_diff=with_diff
    )
    catching_up = _catching_up(worktree, facts) if FILE in summary else ()
    warnings = (*cautions(facts, ignored, conflicted), *catching_up, *_others(ledger, facts))
    return {
        "id": item.id,
        "title": item.spec.title,
        "acceptance": [each.text for each in item.spec.acceptance],
        "scope": list(item.spec.scope),
        "makers": [asdict(maker) for maker in item.makers],
        "base": change.base,
        "tree": change.tree,
        "change": change.digest,
        "paths": list(now.paths),
        "summary": summary,
        "diff": diff,
        "since_last_verdict": since,
        "checks": [asdict(result) for result in facts.evidence.run.results]
        if facts.evidence
        else [],
        "verdicts": [verdict_summary(verdict) for verdict in gates.verdicts_on(facts)],
        "warnings": [asdict(each) for each in warnings],
    }


def _catching_up(worktree: Worktree, facts: Facts) -> Iterator[Caution]:
    """An hpp.toml that says what is adopted here is no work, yet other clones will go by it."""
    now = facts.bytes
    if now and FILE not in now.paths:
        old, new = (rules.readable_in(worktree, end) for end in (now.change.base, now.change.tree))
        if old and new and old != new:
            changes = text.listed(rules.differences(old, new))
            yield Caution("rules-edited", f"sets {FILE} to the rules adopted here: {changes}")


def _others(ledger: Ledger, facts: Facts) -> Iterator[Caution]:
    """What other items say of this one, so that cancelling one hides nothing from the approver."""
    assert facts.bytes
    for other in (*ledger.scan(Item, STARTED), *ledger.scan(Item, ENDED)):
        if other.id == facts.item.id:
            continue
        for fail in gates.verdicts_on(evolve(facts, item=other)):
            if not fail.passed:
                remarks = fail.review.reasons()
                message = f"{fail.checker} failed this very change as {other.id}: {remarks}"
                yield Caution("earlier-fail", message)
        below = other.commit == facts.bytes.change.base and other.pinned
        if (
            below
            and below.digest != EMPTY_CHANGE
            and (other.ended or not reaches(other.recorded, "checked"))
        ):
            state = other.ended or "not checked"
            message = f"it is built on the work of {other.id}, which is {state}"
            yield Caution("unchecked-base", message)


def verdict_summary(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": "pass" if verdict.passed else "fail",
        "checker": asdict(verdict.checker),
        "origin": verdict.review.origin,
        "change": verdict.review.change.digest,
        "note": verdict.review.note,
        "findings": [asdict(finding) for finding in verdict.review.findings],
    }


def _since(worktree: Worktree, judged: Change, now: Change) -> str:
    before = judged.tree
    if judged.base != now.base:
        before = objects.merge(worktree, judged.base, now.base, judged.tree).tree
    return objects.diff(worktree, before, now.tree)
