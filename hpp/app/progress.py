"""Where each item stands, why, and what to run next."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypedDict

from hpp.app import footing, liveness
from hpp.app.assessor import Assessor, changed_paths, remembered
from hpp.app.project import Project, current_item
from hpp.errors import Unmet, listing
from hpp.protocol import claims, gates, scope
from hpp.protocol.frozen import asdict
from hpp.protocol.ledger import Ledger
from hpp.protocol.manifest import STATES, reaches
from hpp.protocol.records import (
    ENDED,
    LANDED,
    OPEN,
    STARTED,
    VERIFIED,
    Checkout,
    Item,
    Lane,
    Rules,
    clone_of,
)
from hpp.protocol.standing import Standing
from hpp.store import locks

MOST_READY = 20
_EFFORTS = {"setup": "the worktree's set-up", "evidence": "the checks", "merge": "the merge"}


class Stale(TypedDict):
    reason: str
    paths: list[str]


class Interrupted(TypedDict):
    what: str
    since: str


class ItemStatus(TypedDict):
    id: str
    title: str
    state: str
    recorded: str
    stale: Stale | None
    why: str
    next: str
    unmet: list[dict[str, str]]
    worktree: str | None
    lane: str | None
    model: str | None
    base: str | None
    tree: str | None
    change: str | None
    commit: str | None
    merged: str | None
    ended: str | None
    needs_fix: bool
    deferred: bool
    running: str | None
    interrupted: Interrupted | None
    findings: list[dict[str, Any]]


class Status(TypedDict):
    counts: dict[str, int]
    items: list[ItemStatus]
    ready: list[str]
    events: int
    next: str
    why: str


class Resume(TypedDict):
    next: str
    item: str | None
    state: str | None
    why: str
    interrupted: Interrupted | None
    title: str | None
    acceptance: list[str]
    scope: list[str]
    worktree: str | None
    lane: str | None
    stale: Stale | None
    findings: list[dict[str, Any]]
    ready: list[str]
    interrupted_flows: list[dict[str, str]]


def item_status(
    project: Project, item: str | None = None, *, assessor: Assessor | None = None
) -> ItemStatus:
    if not assessor:
        return remembered(project, f"item {item}", lambda a: item_status(project, item, assessor=a))
    with project.log.read() as ledger:
        return describe(assessor, ledger, project.item(ledger, item))


def status(project: Project, *, every: bool = False, assessor: Assessor | None = None) -> Status:
    """`items` are those under way or, with `every`, all of them."""
    if not assessor:
        return remembered(
            project, f"all {every}", lambda a: status(project, every=every, assessor=a)
        )
    with project.log.read() as ledger:
        started = {item.id: describe(assessor, ledger, item) for item in ledger.scan(Item, STARTED)}
        counts = dict.fromkeys(STATES, 0)
        for each in started.values():
            counts[each["state"]] += 1
        counts["verified"] = ledger.count(Item, VERIFIED) + ledger.count(Item, LANDED)
        counts["planned"] = ledger.count(Item) - ledger.count(Item, ENDED) - sum(counts.values())
        items = list(started.values())
        if every:
            items = [
                started.get(item.id) or describe(assessor, ledger, item, brief=True)
                for item in ledger.scan(Item)
            ]
        step = _resume(assessor, ledger, None, started)
        return {
            "counts": counts,
            "items": items,
            "ready": step["ready"],
            "events": ledger.position.seq,
            "next": step["next"],
            "why": step["why"],
        }


def resume(
    project: Project, item: str | None = None, *, assessor: Assessor | None = None
) -> Resume:
    """The one thing to do next, for the item named or for this worktree."""
    if not assessor:
        return remembered(project, f"resume {item}", lambda a: resume(project, item, assessor=a))
    with project.log.read() as ledger:
        step = _resume(assessor, ledger, None if item is None else project.item(ledger, item), {})
        step["interrupted_flows"] = runs = list(_interrupted_flows(assessor, ledger))
    if runs and not step["item"]:
        step["next"], step["why"] = runs[0]["next"], f"the run {runs[0]['id']} was interrupted"
    return step


def _interrupted_flows(assessor: Assessor, ledger: Ledger) -> Iterator[dict[str, str]]:
    """Of each flow's newest run in this worktree. An item's council goes on as its review."""
    project = assessor.project
    if not os.path.isdir(project.flow_lock("")):
        return
    from hpp.protocol.flows import FlowRun

    own = (run for run in ledger.scan(FlowRun) if run.worktree == project.here.name)
    for run in {run.name: run for run in own if not run.item}.values():
        if run.rested in ("", "interrupted") and not run.archived:
            if locks.is_held(project.flow_lock(run.id)):
                assessor.witness.steady = False
            else:
                yield {"id": run.id, "next": f"hpp flow resume {run.id}"}


def ready_items(assessor: Assessor, ledger: Ledger) -> Iterator[Item]:
    """Planned items whose dependencies are all at least checked, in the order they were added."""
    for item in ledger.scan(Item, OPEN):
        if not any(claims.dependencies_checked(item, footing.dependencies(assessor, ledger, item))):
            yield item


def describe(assessor: Assessor, ledger: Ledger, item: Item, *, brief: bool = False) -> ItemStatus:
    """`brief` does not ask git where a planned item would best be started."""
    standing = assessor.standing(ledger, item)
    facts, now = standing.facts, standing.facts.bytes
    unmet = standing.unmet
    if standing.state == "planned" and not item.ended:
        unmet = tuple(
            claims.dependencies_checked(item, footing.dependencies(assessor, ledger, item))
        )
    why, command = _step(assessor, ledger, standing, unmet, brief)
    worktree = assessor.worktree(item.worktree) if item.holder else None
    change = now.change if now else item.pinned
    fails, intent = gates.standing_fails(facts), item.intent
    return {
        "id": item.id,
        "title": item.spec.title,
        "state": standing.state,
        "recorded": standing.recorded,
        "stale": _stale(assessor, standing),
        "why": why,
        "next": command,
        "unmet": listing(unmet),
        "worktree": worktree.top if worktree else None,
        "lane": item.holder.lane if item.holder else None,
        "model": (item.holder.model or None) if item.holder else None,
        "base": (change.base or None) if change else None,
        "tree": change.tree if change else None,
        "change": change.digest if change else None,
        "commit": (now.commit if now else item.commit) or None,
        "merged": assessor.merged(ledger, item),
        "ended": item.ended or None,
        "needs_fix": bool(fails),
        "deferred": item.deferred in facts.same_change,
        "running": intent.effort if intent and not facts.interrupted else None,
        "interrupted": _interrupted(assessor, ledger, standing),
        "findings": _open_findings(standing),
    }


def _interrupted(assessor: Assessor, ledger: Ledger, standing: Standing) -> Interrupted | None:
    facts, holder = standing.facts, standing.facts.item.holder
    lane = ledger.get(Lane, holder.lane) if holder and _left_by_run(assessor, standing) else None
    if lane and not facts.item.parked:
        return {"what": "run", "since": lane.seen}
    intent, evidence = facts.item.intent, facts.evidence
    if intent:
        cut_short = facts.interrupted and not intent.failure
        return {"what": intent.effort, "since": intent.time} if cut_short else None
    # A run that was told to stop records that itself, and leaves no intent behind.
    if evidence and any(result.outcome == "interrupted" for result in evidence.run.results):
        return {"what": "evidence", "since": evidence.time}
    return None


def _open_findings(standing: Standing) -> list[dict[str, Any]]:
    """Those of standing fails or, until the rework has passed, those of the last fail."""
    facts = standing.facts
    fails = gates.standing_fails(facts)
    if not fails and not reaches(standing.state, "checked"):
        fails = [
            each for each in facts.item.verdicts[-1:] if not each.passed and not each.withdrawn
        ]
    return [
        {"checker": fail.checker.lane, **asdict(finding)}
        for fail in fails
        for finding in fail.review.all_findings
    ]


def _stale(assessor: Assessor, standing: Standing) -> Stale | None:
    if not standing.stale:
        return None
    then, now = standing.facts.item.reached_with, standing.facts.bytes
    paths = changed_paths(assessor.project.here, then.tree, now.change.tree) if then and now else []
    if paths and then and standing.state == "active" and then.digest in standing.facts.same_change:
        return {"reason": "its base moved, so the checks must run again", "paths": paths}
    reason = f"changed since it was {standing.recorded}" if paths else standing.unmet[0].message
    return {"reason": reason, "paths": paths}


def _step(
    assessor: Assessor, ledger: Ledger, standing: Standing, unmet: tuple[Unmet, ...], brief: bool
) -> tuple[str, str]:
    item = standing.facts.item
    if item.ended:
        return item.ended.replace("-", " "), "hpp status"
    if merged := assessor.merged(ledger, item):
        return f"verified, and on the target branch as {merged[:12]}", "hpp status"
    if item.intent and not standing.facts.interrupted:
        return f"running now: {_EFFORTS[item.intent.effort]}", f"hpp status {item.id}"
    if item.intent and item.intent.effort != "evidence":
        why = item.intent.failure or f"{_EFFORTS[item.intent.effort]} was interrupted"
        again = {"setup": gates.restart_command(item), "merge": f"hpp lane merge {item.id}"}
        return why, item.intent.fix or again[item.intent.effort]
    if item.replaced_by:
        return f"verified, and carried on as {item.replaced_by}", f"hpp resume {item.replaced_by}"
    if item.verified:
        return f"verified as {item.commit[:12]}, not merged yet", f"hpp lane merge {item.id}"
    if _left_by_run(assessor, standing):
        why = f"parked: {item.parked}" if item.parked else "`hpp run` was interrupted"
        return why, item.run_command
    if way := footing.way_back(assessor, ledger, standing):
        return way
    if unmet:
        return unmet[0].message, unmet[0].fix
    if item.holder:
        command = "hpp lane merge --all" if item.holder.agent else f"hpp verify {item.id}"
        return "its bytes are a commit, so it can be closed", command
    return ("ready to start", f"hpp start {item.id}") if brief else _start(assessor, ledger, item)


def _left_by_run(assessor: Assessor, standing: Standing) -> bool:
    item = standing.facts.item
    if not item.holder or not item.holder.agent or reaches(standing.recorded, "checked"):
        return False
    driven = liveness.is_driven(assessor.project, item)
    assessor.witness.steady &= not driven
    return not driven and not item.ended


def _start(assessor: Assessor, ledger: Ledger, item: Item) -> tuple[str, str]:
    needed = footing.work_of(footing.dependencies(assessor, ledger, item))
    if waiting := next(footing.uncommitted(needed), None):
        return waiting.message, waiting.fix
    earlier = footing.occupant(assessor, ledger, item)
    now = earlier.facts.bytes if earlier else None
    fits_here = not earlier or (earlier.state != "active" and now and now.commit)
    if fits_here and needed:
        base = footing.base_here(assessor, ledger, item)
        fits_here = all(footing.has(assessor.project.here, base, work) for work in needed)
    return "ready to start", f"hpp start {item.id}" + ("" if fits_here else " --worktree")


def _resume(
    assessor: Assessor, ledger: Ledger, item: Item | None, described: dict[str, ItemStatus]
) -> Resume:
    ready = list(islice(ready_items(assessor, ledger), MOST_READY))
    item = item or _most_pressing(assessor, ledger, ready)
    result: Resume = {
        "next": "hpp work add --help",
        "item": None,
        "state": None,
        "why": "no work is open",
        "interrupted": None,
        "title": None,
        "acceptance": [],
        "scope": [],
        "worktree": None,
        "lane": None,
        "stale": None,
        "findings": [],
        "ready": [each.id for each in ready],
        "interrupted_flows": [],
    }
    if not item:
        if ledger.get(Rules):
            return result
        if assessor.has_config_file():
            result["why"] = "this clone has no log yet; if a team shares one, run `hpp team join`"
        else:
            result["next"], result["why"] = "hpp init --apply", "hpp is not set up here"
        return result
    found: dict[str, Any] = dict(described.get(item.id) or describe(assessor, ledger, item))
    result.update({name: found[name] for name in result.keys() & found.keys()})  # type: ignore[typeddict-item]
    result["item"], result["scope"] = item.id, list(item.spec.scope)
    result["acceptance"] = [each.text for each in item.spec.acceptance]
    return result


def _most_pressing(assessor: Assessor, ledger: Ledger, ready: list[Item]) -> Item | None:
    """This worktree's own work, then work that is ready, then work elsewhere."""
    name = assessor.project.here.name
    started = list(ledger.scan(Item, STARTED))
    current = current_item(ledger, name)
    at_work = current and current.group == STARTED and not current.pinned
    if current and at_work and not reaches(assessor.standing(ledger, current).state, "approved"):
        return current
    local = [item for item in started if item.worktree == name]
    if local:
        return local[0]
    # Work on a branch of the user's own may be meant for a pull request, and is not pressed.
    to_land = (
        item
        for item in ledger.scan(Item, VERIFIED)
        if item.intent or ((made := ledger.get(Checkout, item.worktree)) and made.branch)
        if not assessor.merged(ledger, item)
    )
    reserved = [glob for item in started if not item.pinned for glob in item.spec.scope]
    free = (item for item in ready if not scope.overlap(item.spec.scope, reserved))
    cut_short = (item for item in started if item.intent and not assessor.running(item))
    driven = [item for item in started if item.holder and item.holder.agent]
    unchecked = (i for i in driven if not i.parked and not reaches(i.recorded, "checked"))
    left = (item for item in unchecked if _left_by_run(assessor, assessor.standing(ledger, item)))
    # Whoever verified another clone's work may be the one who has to land it.
    from_afar = (
        item
        for item in ledger.scan(Item, VERIFIED)
        if clone_of(item.worktree) and not assessor.merged(ledger, item)
    )
    in_order = (cut_short, to_land, left, driven, free, started, ledger.scan(Item, OPEN), from_afar)
    return next(chain(*in_order), None)
