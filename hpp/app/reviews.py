"""Showing an item to a checker, and recording the checker's answer."""

from collections.abc import Sequence

from hpp.app.assessor import Assessor
from hpp.app.dossier import Dossier, dossier
from hpp.app.progress import ItemStatus, describe
from hpp.app.project import Project
from hpp.errors import listing, refuse, require
from hpp.protocol import events, gates
from hpp.protocol.actors import Actor, recognised
from hpp.protocol.frozen import evolve
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import Ledger, config_in, item_named
from hpp.protocol.records import Lane
from hpp.protocol.standing import under_way, unmet_up_to
from hpp.protocol.work import Finding, Review, passes
from hpp.repo import objects
from hpp.secrets import scrub
from hpp.store.races import decides
from hpp.store.writer import Writer


class Shown(Dossier):
    # The lane that these bytes were recorded for, if the caller may check them.
    checker: str | None
    unmet: list[dict[str, str]]
    next: str


class Judged(ItemStatus):
    verdict: str


@decides
def show_review(
    project: Project, item: str | None = None, *, lane: str = "", model: str | None = None
) -> Shown:
    """Anyone may look. For a lane that may check, the bytes are noted: it can judge only those."""
    assessor = Assessor(project)
    with project.log.read(fresh=True) as ledger:
        facts = _facts(assessor, ledger, item)
        checker = checker_named(project, ledger, lane, model)
        shown = dossier(assessor, ledger, facts, with_diff=True)
    found = facts.item
    unmet = list(dict.fromkeys(gates.independence(checker, gates.makers_of(facts), found.id)))
    may_check = bool(checker.family) and not unmet
    unmet = [*gates.fresh_evidence(facts), *(unmet if checker.family else [])]
    if may_check:
        assert facts.bytes
        with project.log.write() as writer:
            require(under_way(item_named(writer.ledger, found.id)))
            writer.add(
                events.ReviewOpened(facts.bytes.change, found.spec.digest), found.id, checker
            )
    if stale := next(gates.fresh_evidence(facts), None):
        command = stale.fix
    elif may_check:
        command = f"hpp review {found.id} --lane {checker.lane} --verdict pass"
    else:
        command = f"hpp approve {found.id} --review"
    name = checker.lane if may_check else None
    return {**shown, "checker": name, "unmet": listing(unmet), "next": command}


@decides
def review(
    project: Project,
    item: str | None,
    verdict: str,
    *,
    lane: str = "",
    model: str | None = None,
    note: str = "",
    findings: Sequence[Finding] = (),
) -> Judged:
    """Record `pass` or `fail`. A pass with a high-severity finding is recorded as a fail."""
    if verdict not in ("pass", "fail"):
        raise refuse(
            "bad-verdict", f"a verdict is pass or fail, not {verdict!r}", "hpp review --help"
        )
    passed = passes(verdict, findings)
    assessor = Assessor(project)
    name = _kept(assessor, item)
    with project.log.write() as writer:
        facts = _facts(assessor, writer.ledger, name)
        checker, found = declared_checker(project, writer.ledger, lane, model), facts.item
        require(
            [
                *gates.independence(checker, gates.makers_of(facts), name),
                *gates.saw_these_bytes(facts, checker.lane),
                *(gates.origin_allowed(facts, "declared") if passed else ()),
                *(unmet_up_to(facts, "evidenced") if passed else ()),
            ]
        )
        assert facts.bytes
        answer = Review(
            facts.bytes.change,
            found.spec.digest,
            "session" if recognised(project.sessions) else "declared",
            any(viewing.lane == checker.lane for viewing in found.viewings),
            note,
            tuple(findings),
        )
        # A checker's new answer takes the place of its own earlier one, and of no other.
        if own := _own_verdicts(facts, checker):
            writer.add(events.CheckWithdrawn(own), name, checker)
        recorded = add_verdict(writer, name, checker, verdict, answer)
    return judged(assessor, name, recorded)


def add_verdict(writer: Writer, item: str, checker: Actor, verdict: str, answer: Review) -> str:
    """Returns the verdict as it was recorded."""
    passed = passes(verdict, answer.findings)
    kept = evolve(answer, note=scrub(answer.note), findings=tuple(map(_scrubbed, answer.findings)))
    writer.add((events.CheckPassed if passed else events.CheckFailed)(kept), item, checker)
    return "pass" if passed else "fail"


@decides
def withdraw_review(
    project: Project, item: str | None, *, lane: str = "", model: str | None = None, note: str = ""
) -> Judged:
    """Take back this checker's verdict on the item's present bytes."""
    assessor = Assessor(project)
    name = _kept(assessor, item)
    with project.log.write() as writer:
        facts = _facts(assessor, writer.ledger, name)
        checker = declared_checker(project, writer.ledger, lane, model)
        require(gates.independence(checker, facts.item.makers, name))
        if not (own := _own_verdicts(facts, checker)):
            message = f"{checker} has given no verdict on these bytes of {name}"
            raise refuse("no-own-verdict", message, f"hpp work show {name}")
        writer.add(events.CheckWithdrawn(own, scrub(note)), name, checker)
    return judged(assessor, name, "withdrawn")


@decides
def defer_review(project: Project, item: str | None, *, lane: str = "", note: str = "") -> Judged:
    """Record that no checker could be reached. It is never a pass."""
    assessor = Assessor(project)
    name = _kept(assessor, item)
    with project.log.write() as writer:
        now = _facts(assessor, writer.ledger, name).bytes
        assert now
        writer.add(events.CheckDeferred(now.change, scrub(note)), name, project.caller(lane))
    return judged(assessor, name, "deferred")


def checker_named(project: Project, ledger: Ledger, lane: str, model: str | None) -> Actor:
    """A lane that the log knows need not name its model again."""
    name = project.lane_named(lane)
    known = ledger.get(Lane, name) if name and model is None else None
    model = known.actor.model if known and known.actor.model else model
    model, family = project.model_named(model, config_in(ledger))
    return Actor(name or (family and f"{family}-checker"), model, family, project.sessions)


def declared_checker(project: Project, ledger: Ledger, lane: str, model: str | None) -> Actor:
    checker = checker_named(project, ledger, lane, model)
    if not checker.family:
        raise refuse("unknown-model", "name the checker's model with --model", "hpp review --help")
    return checker


def _facts(assessor: Assessor, ledger: Ledger, item: str | None) -> Facts:
    found = assessor.project.item(ledger, item)
    require(under_way(found))
    facts = assessor.facts(ledger, found)
    if not facts.bytes:
        require(gates.fresh_evidence(facts))
    return facts


def _kept(assessor: Assessor, item: str | None) -> str:
    """Look at the item and keep its blobs, both before the lock. Returns its id."""
    project = assessor.project
    with project.log.read(fresh=True) as ledger:
        facts = _facts(assessor, ledger, item)
    assert facts.bytes
    worktree = assessor.worktree(facts.item.worktree) or project.here
    objects.keep(worktree, facts.bytes.change.base, facts.bytes.change.tree)
    return facts.item.id


def _own_verdicts(facts: Facts, checker: Actor) -> tuple[int, ...]:
    """Nobody can speak for a checker that hpp started, nor ask it again until it passes."""
    return tuple(
        verdict.seq
        for verdict in gates.verdicts_on(facts)
        if (verdict.checker.lane, verdict.checker.family) == (checker.lane, checker.family)
        and verdict.review.origin != "run"
    )


def _scrubbed(finding: Finding) -> Finding:
    evidence = tuple(map(scrub, finding.evidence))
    return evolve(finding, claim=scrub(finding.claim), evidence=evidence, fix=scrub(finding.fix))


def judged(assessor: Assessor, name: str, verdict: str) -> Judged:
    with assessor.project.log.read() as ledger:
        return {**describe(assessor, ledger, item_named(ledger, name)), "verdict": verdict}
