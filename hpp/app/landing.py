"""Putting verified work on the target branch."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, TypedDict

from hpp import text
from hpp.app import closing, lanes, workspaces
from hpp.app.assessor import Assessor
from hpp.app.evidence import checks_of, measure
from hpp.app.progress import ItemStatus, item_status, resume
from hpp.app.project import Project
from hpp.app.starting import Started, lane_for
from hpp.app.workspaces import Live
from hpp.errors import Refusal, Unmet, refuse, require
from hpp.protocol import events, gates
from hpp.protocol.actors import Actor
from hpp.protocol.config import Config
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, config_in, item_named, successor
from hpp.protocol.records import VERIFIED, Item
from hpp.protocol.work import Run
from hpp.repo import checkouts, history, objects, refs
from hpp.repo.locate import Worktree
from hpp.store import locks
from hpp.store.races import decides


class Landed(ItemStatus):
    checks: list[dict[str, Any]]


class Redone(Started):
    conflicts: list[str]


class Stack(TypedDict):
    landed: list[str]
    unmet: list[dict[str, str]]
    next: str


def merge(project: Project, item: str | None = None, *, live: Live = None) -> Landed:
    """Carry the approved change onto the target, run the checks there, then move the target.

    On any failure the target stays where it is. Merges of one repository wait for each other.
    """
    with project.log.read(fresh=True) as ledger:
        name = project.item(ledger, item).id
    run = _merge(project, name, live)
    landed = item_status(project, name)
    return {**landed, "next": resume(project)["next"], "checks": checks_of(run) if run else []}


def merge_all(project: Project, *, live: Live = None) -> Stack:
    """Verify every approved item and land every verified one, in the order they began.

    An item that cannot land holds up only its dependants. The lanes of `hpp run` are then closed.
    """
    assessor = Assessor(project)
    with project.log.read(fresh=True) as ledger:
        items = [each.facts.item for each in assessor.all_at(ledger, "approved")]
        items = sorted([*items, *ledger.scan(Item, VERIFIED)], key=lambda each: each.started)
    by_name = {item.id: item for item in items}
    result: Stack = {"landed": [], "unmet": [], "next": "hpp status"}
    for name in by_name:
        try:
            closing.verify(project, name)
            _merge(project, name, live)
            result["landed"].append(name)
            if (holder := by_name[name].holder) and holder.agent:
                # A lane with anything else in it stays open.
                with suppress(Refusal):
                    lanes.close_lane(project, holder.lane)
        except Refusal as refusal:
            result["unmet"] += [{"item": name, **each._asdict()} for each in refusal.unmet]
    result["next"] = result["unmet"][0]["fix"] if result["unmet"] else resume(project)["next"]
    return result


def _merge(project: Project, name: str, live: Live) -> Run | None:
    run = None
    with project.log.writable(), locks.exclusive(project.lock_path("merge")):
        assessor = Assessor(project, trusting=False)
        with project.log.read() as ledger:
            found, config = item_named(ledger, name), config_in(ledger)
            require(_may_land(assessor, ledger, found))
            commit = assessor.merged(ledger, found)
        if not found.merged:
            with workspaces.effort(project, name):
                commit, run = (commit, None) if commit else _land(project, config, found, live)
                tree = refs.resolve(project.here, commit, "tree")
                project.log.record(events.Merged(commit, tree, run), name, project.anonymous())
    return run


def redo(
    project: Project, item: str, *, model: str | None = None, lane: str = "", live: Live = None
) -> Redone:
    """Carry a verified item that cannot land on as a new item, in a worktree on today's target.

    `verified` is final, so the mended work passes every gate again under another id.
    """
    name, conflicts = _carry_on(project, item, model, lane)
    with workspaces.effort(project, name):
        failure = workspaces.set_up(project, name, live)
    status = item_status(project, name)
    return {**status, "taken_from": None, "setup_failed": failure, "conflicts": conflicts}


@decides
def _carry_on(project: Project, item: str, model: str | None, lane: str) -> tuple[str, list[str]]:
    assessor, here = Assessor(project, trusting=False), project.here
    with project.log.write() as writer:
        ledger = writer.ledger
        old = item_named(ledger, item)
        require(_may_land(assessor, ledger, old))
        if assessor.merged(ledger, old):
            raise refuse("item-closed", f"{item} has landed already", f"hpp lane merge {item}")
        assert old.pinned and old.holder
        tip = _tip(here, config_in(ledger))
        merged = objects.merge(here, old.pinned.base, tip, old.pinned.tree)
        tree = merged.tree
        names = (f"{item[:55]}-{number}" for number in count(2))
        name = next(each for each in names if not ledger.get(Item, each))
        writer.add(events.WorkAdded(evolve(old.spec, id=name), item), name, project.anonymous())
        place = workspaces.free_name(project, ledger, item_named(ledger, name))
        maker = lane_for(project, ledger, old.holder, model, lane or old.holder.lane)
        writer.add(events.WorkStarted(place, tip, tip, workspaces.branch_for(place)), name, maker)
        saved = objects.commit(here, tree, [tip], f"{item} merged with the target, unresolved")
        refs.protect(here, f"checkpoints/{name}", saved)
        shared = bool(writer.member.remote)
        writer.add(events.Checkpointed(saved, tree, tip, "", shared, tip * shared), name, maker)
        writer.add(events.EffortBegun("setup"), name, Actor())
    return name, list(merged.conflicts)


def _may_land(assessor: Assessor, ledger: Ledger, item: Item) -> Iterator[Unmet]:
    if not item.verified:
        yield Unmet("not-verified", f"{item.id} is not verified", f"hpp resume {item.id}")
    elif item.replaced_by:
        message = f"{item.id} was carried on as {item.replaced_by}"
        yield Unmet("item-closed", message, f"hpp resume {item.replaced_by}")
    elif not item.merged:
        for need in (successor(ledger, name) for name in item.spec.depends_on):
            if not assessor.merged(ledger, need):
                message = f"{item.id} depends on {need.id}, which has not landed"
                yield Unmet("dependency-unmerged", message, f"hpp resume {need.id}")


def _tip(here: Worktree, config: Config) -> str:
    if tip := refs.resolve(here, f"refs/heads/{config.target}"):
        return tip
    message = f"there is no local branch {config.target} to land on"
    raise refuse("no-target", message, f"git branch {config.target} origin/{config.target}")


def _land(project: Project, config: Config, item: Item, live: Live) -> tuple[str, Run]:
    here, retry = project.here, f"hpp lane merge {item.id}"
    tip = _tip(here, config)
    project.log.record(events.EffortBegun("merge"), item.id, project.anonymous())
    outputs: tuple[str, ...] = ()
    try:
        candidate = _candidate(here, item, tip)
        change = history.change_between(here, tip, refs.resolve(here, candidate, "tree"))[0]
        with workspaces.holding(project, config, item, candidate, live) as worktree:
            run = measure(project, config, worktree, change, "", live)
        outputs = tuple(result.output_blob for result in run.results)
        require(gates.checks_declared(config))
        require(gates.run_passed(run, retry, f"hpp lane redo {item.id}"))
        checkouts.move_branch(here, config.target, tip, candidate, retry)
    except Refusal as refusal:
        failure = events.EffortFailed("merge", str(refusal), outputs, refusal.unmet[0].fix)
        project.log.record(failure, item.id, project.anonymous())
        raise
    return candidate, run


def _candidate(here: Worktree, item: Item, tip: str) -> str:
    change = item.pinned
    assert change
    if change.base == tip and history.is_ancestor(here, tip, item.commit):
        return item.commit
    merged = objects.merge(here, change.base, tip, change.tree)
    if merged.conflicts:
        message = f"{item.id} conflicts with the target in {text.listed(merged.conflicts)}"
        raise refuse("merge-conflict", message, f"hpp lane redo {item.id}")
    # As a parent, the item's commit would pass off whatever lies below its base as merged too.
    whole = history.is_ancestor(here, change.base, tip) and history.is_ancestor(
        here, change.base, item.commit
    )
    message = gates.commit_message(item)
    return objects.commit(here, merged.tree, [tip, item.commit] if whole else [tip], message)
