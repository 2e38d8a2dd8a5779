"""Claiming an item for a lane, in this worktree or in a new one."""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from threading import Event

from hpp.app import footing, liveness, workspaces
from hpp.app.assessor import Assessor
from hpp.app.progress import ItemStatus, item_status, ready_items
from hpp.app.project import Project, current_item
from hpp.app.rules import writing
from hpp.app.workspaces import Live
from hpp.errors import Refusal, Unmet, refuse, require
from hpp.protocol import events
from hpp.protocol.actors import Actor
from hpp.protocol.agents import Agent
from hpp.protocol.canonical import digest
from hpp.protocol.claims import Claim, scope_gate
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.gates import restart_command
from hpp.protocol.ledger import Ledger, config_in, item_named, rivals_of, unverified_below
from hpp.protocol.records import STARTED, Checkout, Item, clone_of
from hpp.protocol.standing import Standing, still_open
from hpp.protocol.work import EMPTY_CHANGE, LONGEST_NAME
from hpp.repo import history, objects, refs
from hpp.store import team
from hpp.store.races import decides
from hpp.store.writer import Writer


class Started(ItemStatus):
    taken_from: str | None
    # Why the new worktree is not ready for an agent, if it is not.
    setup_failed: str | None


class _Request(Frozen):
    model: str | None
    lane: str
    apart: bool
    base: str | None = None
    agent: Agent | None = None
    above: Sequence[str] = ()
    run_command: str = ""


class _Place(Frozen):
    """Where the item will be. With `fresh`, in a worktree that is yet to be made at `head`."""

    worktree: str
    base: str
    head: str
    fresh: bool = False
    skipped: tuple[str, ...] = ()
    not_in_base: tuple[str, ...] = ()


def start(
    project: Project,
    item: str | None = None,
    *,
    model: str | None = None,
    lane: str = "",
    worktree: bool = False,
    base: str | None = None,
    live: Live = None,
    cancel: Event | None = None,
) -> Started:
    """Start the item, or with none the next that is ready and free. Starting again is harmless.

    With no model the maker's family stays unknown, and only a person can check the work.
    """
    return _start(project, item, _Request(model, lane, worktree, base), live, cancel)


def start_for(
    project: Project, item: str, agent: Agent, above: Sequence[str], command: str
) -> Started:
    """Start an item, or take it up again, for an agent that hpp drives in a worktree of its own."""
    lane = f"{agent.name}-{item}"
    lane = lane if len(lane) <= LONGEST_NAME else f"{lane[:50]}-{digest(lane)[:8]}"
    return _start(
        project, item, _Request(agent.model, lane, True, None, agent, above, command), None
    )


def _start(
    project: Project, item: str | None, request: _Request, live: Live, cancel: Event | None = None
) -> Started:
    assessor = Assessor(project)
    with project.log.read() as ledger:
        # The slow looks at files happen here, outside the lock.
        if current := current_item(ledger, project.here.name):
            assessor.facts(ledger, current)
        if item is not None and (known := ledger.get(Item, item)):
            footing.dependencies(assessor, ledger, known)
    found, event, unready = _win(assessor, item, request)
    with unready or nullcontext():
        failure = workspaces.set_up(project, found.id, live, cancel) if unready else None
    return {
        **item_status(project, found.id, assessor=Assessor(project) if unready else assessor),
        "taken_from": event.taken_from or None,
        "setup_failed": failure,
    }


@decides
def _win(
    assessor: Assessor, item: str | None, request: _Request
) -> tuple[Item, events.WorkStarted, ExitStack | None]:
    """If the worktree is yet to be set up, this also gives the item's lock, which is held."""
    project = assessor.project
    with ExitStack() as held:
        with writing(project) as writer:
            found, event = _claim_one(assessor, writer, item, request)
            unready = workspaces.needs_setup(item_named(writer.ledger, found.id), event)
            if unready:
                held.enter_context(workspaces.effort(project, found.id))
                writer.add(events.EffortBegun("setup"), found.id, project.caller())
        return found, event, held.pop_all() if unready else None


def _claim_one(
    assessor: Assessor, writer: Writer, name: str | None, request: _Request
) -> tuple[Item, events.WorkStarted]:
    ledger = writer.ledger
    if name is not None:
        item = item_named(ledger, name)
        return item, _claim(assessor, writer, item, request)
    passed_over: list[Unmet] = []
    for item in ready_items(assessor, ledger):
        try:
            return item, _claim(assessor, writer, item, request)
        except Refusal as refusal:
            if not {"scope-reserved", "dependency-not-in-base", "rival-builder"} >= {
                *refusal.codes
            }:
                raise
            passed_over += refusal.unmet
    raise Refusal(
        Unmet("nothing-ready", "no item is ready and free", "hpp status"), *passed_over[:5]
    )


def _claim(assessor: Assessor, writer: Writer, item: Item, request: _Request) -> events.WorkStarted:
    project, ledger = assessor.project, writer.ledger
    require(still_open(item))
    needs = footing.dependencies(assessor, ledger, item)
    place = _place(assessor, ledger, item, request, needs)
    maker = _maker(project, ledger, item, request, place)
    arriving = not place.fresh and place.worktree == project.here.name
    earlier = footing.occupant(assessor, ledger, item) if arriving else None
    held = liveness.in_the_way(project, ledger, item)
    if request.agent and item.holder and item.holder.agent and not clone_of(item.worktree):
        # The caller holds the item's drive lock, so the run that had it is over.
        held = tuple(each for each in held if each.id != item.id)
    below = unverified_below(ledger, item) if held else frozenset[str]()
    claim = Claim(item, maker, held, rivals_of(ledger, item), earlier, below=below)
    # An item that is only being taken up again passed these when it first started.
    if not item.holder:
        claim = evolve(claim, dependencies=needs, not_in_base=place.not_in_base)
    require(scope_gate(claim))

    if earlier:
        pin(project, writer, earlier)
    moves = item.holder and (item.holder.lane != maker.lane or clone_of(item.worktree))
    taken_from = item.holder.lane if item.holder and moves else ""
    if item.holder and not item.pinned and (taken_from or place.fresh):
        workspaces.save(assessor, writer, item, project.caller(), f"before {maker.lane} took it up")
    first_here = not place.fresh and not item.holder
    event = events.WorkStarted(
        place.worktree,
        place.base,
        place.head,
        workspaces.branch_for(place.worktree) if place.fresh else "",
        place.skipped,
        workspaces.ignored_blob(project, assessor.survey(project.here)) if first_here else "",
        taken_from,
        request.run_command,
    )
    writer.add(event, item.id, maker)
    return event


def pin(project: Project, writer: Writer, standing: Standing) -> None:
    """From now on the item's bytes are its commit, and no longer its worktree."""
    item, now = standing.facts.item, standing.facts.bytes
    assert now
    objects.keep(project.here, now.change.base, now.change.tree)
    refs.protect(project.here, f"pinned/{item.id}", now.commit)
    writer.add(events.WorkPinned(now.commit, now.change), item.id, project.caller())


def lane_for(
    project: Project, ledger: Ledger, before: Actor | None, model: str | None, lane: str
) -> Actor:
    """The lane with its model, which one that held the work `before` need not name again."""
    if model is None and before and before.lane == lane and before.family and not project.sessions:
        model = before.model
    return Actor(lane, *project.model_named(model, config_in(ledger)), project.sessions)


def _maker(project: Project, ledger: Ledger, item: Item, request: _Request, place: _Place) -> Actor:
    lane = project.lane_named(request.lane)
    if request.agent:
        return request.agent.actor(config_in(ledger), lane)
    if not lane:
        _, family = project.model_named(request.model, config_in(ledger))
        # Whoever takes up a worktree again with the same kind of model is the same worker.
        there = None if place.fresh else current_item(ledger, place.worktree)
        before = there.holder if there and (there.group == STARTED or place.worktree) else None
        same = before and (family == before.family or "" in (family, before.family))
        lane = before.lane if before and same else usual_lane(project, family, place.worktree)
    return lane_for(project, ledger, item.holder, request.model, lane)


def usual_lane(project: Project, family: str, worktree: str) -> str:
    """Unlike that of any other worktree, on this clone or another."""
    clone = team.member(project.here.store).clone
    parts = [family or "maker", "" if clone == team.FIRST else clone, worktree]
    return "-".join(filter(None, parts))[:LONGEST_NAME].rstrip(".")


def _place(
    assessor: Assessor, ledger: Ledger, item: Item, request: _Request, needs: tuple[Standing, ...]
) -> _Place:
    here = assessor.project.here
    begun = item.holder and not (item.pinned and item.pinned.digest == EMPTY_CHANGE)
    if begun:
        place = _place_again(assessor, ledger, item, request)
    elif request.apart:
        tip = footing.target_tip(assessor, ledger)
        if not request.base:
            others = (assessor.standing(ledger, item_named(ledger, n)) for n in request.above)
            tip = footing.built_on(here, tip, footing.work_of((*needs, *others)))
        place = _Place(workspaces.free_name(assessor.project, ledger, item), tip, tip, fresh=True)
    else:
        place = _Place(here.name, footing.base_here(assessor, ledger, item), assessor.head(here))
    if request.base:
        base, skipped = footing.chosen_base(here, request.base, place.base)
        head = base if place.fresh and not begun else place.head
        if not history.is_ancestor(here, base, head):
            message = f"{request.base} is not in the history of the worktree's HEAD"
            raise refuse("bad-base", message, f"hpp start {item.id}")
        place = evolve(place, base=base, head=head, skipped=skipped)
    missing = (work for work in footing.work_of(needs) if not footing.has(here, place.base, work))
    return evolve(place, not_in_base=tuple(work.item.id for work in missing))


def _place_again(assessor: Assessor, ledger: Ledger, item: Item, request: _Request) -> _Place:
    project = assessor.project
    here, old = project.here, assessor.own_worktree(item)
    if clone_of(item.worktree):
        # Its work arrives as a checkpoint, which would overwrite the files that are here.
        request = evolve(request, apart=request.apart or not item.pinned)
    elif item.intent and item.intent.effort == "setup":
        return _Place(item.worktree, item.base, item.head_at_start)
    lane = project.lane_named(request.lane)
    changes_hands = item.holder and lane not in ("", item.holder.lane) and not request.agent
    if old and not (request.apart and (changes_hands or not old.name)):
        return _Place(old.name, item.base, item.head_at_start)
    if request.apart:
        checkout = ledger.get(Checkout, item.worktree)
        head = (
            assessor.head(old) if old else item.commit or workspaces.last_head(here, item, checkout)
        )
        shared = item.checkpoint if item.checkpoint and item.checkpoint.shared else None
        base = assessor.base(ledger, item, old) if old else (item.pinned or shared or item).base
        return _Place(workspaces.free_name(project, ledger, item), base, head, fresh=True)
    if item.pinned and not history.landing(here, item.pinned, item.commit, assessor.head(here)):
        message = f"this worktree does not have the work of {item.id}"
        raise refuse("work-elsewhere", message, restart_command(item))
    return _Place(here.name, (item.pinned or item).base, item.commit or item.head_at_start)
