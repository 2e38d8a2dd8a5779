"""A lane's lease, from keeping it alive to closing the lane."""

from collections.abc import Iterator
from typing import TypedDict

from hpp import text
from hpp.app import liveness, workspaces
from hpp.app.assessor import Assessor
from hpp.app.project import Project, current_item
from hpp.app.starting import pin
from hpp.errors import Unmet, refuse, require
from hpp.protocol import events
from hpp.protocol.actors import share_a_session
from hpp.protocol.gates import commit_command
from hpp.protocol.ledger import Ledger, config_in, suggestion
from hpp.protocol.records import STARTED, VERIFIED, Checkout, Item, Lane, clone_of
from hpp.repo import checkouts, history, objects, refs
from hpp.repo.locate import Worktree, branch
from hpp.store import heartbeats, team
from hpp.store.races import decides
from hpp.store.writer import Writer


class LaneName(TypedDict):
    lane: str
    next: str


class Closed(LaneName):
    removed_worktrees: list[str]
    kept_branches: list[str]


def lane_of(project: Project, ledger: Ledger, name: str = "") -> Lane:
    """The lane of that name or, given none, the one that works in this worktree."""
    checkout = ledger.get(Checkout, project.here.name)
    name = project.lane_named(name) or (checkout.lane if checkout else "")
    if not name:
        raise refuse("unknown-lane", "name your lane with --lane", "hpp lane board")
    if lane := ledger.get(Lane, name):
        return lane
    hint = suggestion(ledger, Lane, name)
    raise refuse("unknown-lane", f"there is no lane {name!r}{hint}", "hpp lane board")


def heartbeat(project: Project, lane: str = "") -> LaneName:
    with project.log.read() as ledger:
        name = lane_of(project, ledger, lane).key
    with project.log.writable():
        heartbeats.beat(project.here.store, name)
    team.nudge(project.here.store, project.here.top)
    return {"lane": name, "next": "hpp lane board"}


@decides
def release_lane(project: Project, lane: str = "") -> LaneName:
    """End a lease now, so that another lane can take its items over. No state is lowered."""
    with project.log.write() as writer:
        found = lane_of(project, writer.ledger, lane)
        _require_own(project, found, "Releasing another lane", f"hpp lane release {found.key}")
        writer.add(events.LaneReleased(found.key), actor=project.anonymous())
    return {"lane": found.key, "next": "hpp lane board"}


@decides
def close_lane(project: Project, lane: str, *, shelve: bool = False) -> Closed:
    """Remove the worktrees and branches that hpp made for a lane whose work has all landed.

    With `shelve`, unlanded work is checkpointed and its branch is kept.
    """
    assessor, kept = Assessor(project, trusting=False), []
    with project.log.write() as writer:
        ledger = writer.ledger
        found = lane_of(project, ledger, lane)
        local = (each for each in ledger.scan(Checkout, found.key) if not clone_of(each.name))
        made = [(each, assessor.worktree(each.name)) for each in local]
        held = _held(ledger, found.key)
        if any(item.group == STARTED for item in held):
            _require_own(project, found, "Closing a lane at work", f"hpp lane close {found.key}")
        require(_busy(project, held))
        loose = {c.name: list(_loose_work(assessor, ledger, c, tree)) for c, tree in made}
        unlanded = list(_unlanded(assessor, writer, held))
        if not shelve:
            require([*(unmet for each in loose.values() for unmet in each), *unlanded])
        ours = [(checkout, worktree) for checkout, worktree in made if checkout.branch]
        for checkout, worktree in ours:
            _put_away(assessor, writer, checkout, worktree, bool(loose[checkout.name]))
        writer.add(events.LaneReleased(found.key, closed=True), actor=project.anonymous())
    for checkout, worktree in ours:
        tip = refs.resolve(project.here, f"refs/heads/{checkout.branch}")
        if worktree:
            workspaces.remove(project, worktree.top)
        if loose[checkout.name] and tip:
            kept.append(checkout.branch)
        elif tip:
            checkouts.delete_branch(project.here, checkout.branch, tip)
    removed = [worktree.top for _, worktree in ours if worktree]
    return {
        "lane": found.key,
        "removed_worktrees": removed,
        "kept_branches": kept,
        "next": "hpp status",
    }


def _require_own(project: Project, lane: Lane, deed: str, command: str) -> None:
    if not share_a_session(project.anonymous(), lane.actor):
        project.require_person(deed, command)


def _held(ledger: Ledger, lane: str) -> list[Item]:
    items = [*ledger.scan(Item, STARTED), *ledger.scan(Item, VERIFIED)]
    return [item for item in items if item.holder and item.holder.lane == lane]


def _busy(project: Project, held: list[Item]) -> Iterator[Unmet]:
    for item in (each for each in held if liveness.at_work(project, each)):
        message = f"another hpp process is working on {item.id}"
        yield Unmet("already-running", message, f"hpp status {item.id}")


def _unlanded(assessor: Assessor, writer: Writer, held: list[Item]) -> Iterator[Unmet]:
    """Whether work has landed is asked of git. What was merged elsewhere is recorded on the way."""
    here = assessor.project.here
    for item in held:
        now = assessor.facts(writer.ledger, item).bytes
        change, commit = (now.change, now.commit) if now else (item.pinned, item.commit)
        landed = change and assessor.landing(writer.ledger, change, commit)
        if landed and item.verified:
            writer.add(events.Merged(landed, refs.resolve(here, landed, "tree")), item.id)
        elif change and not landed:
            message = f"the work of {item.id} is not on the target branch"
            yield Unmet("unmerged-work", message, f"hpp resume {item.id}")


def _loose_work(
    assessor: Assessor, ledger: Ledger, checkout: Checkout, worktree: Worktree | None
) -> Iterator[Unmet]:
    here, target = assessor.project.here, config_in(ledger).target
    item = current_item(ledger, checkout.name)
    shelve = f"hpp lane close {checkout.lane} --shelve"
    tips = {checkout.branch and refs.resolve(here, f"refs/heads/{checkout.branch}")}
    if worktree:
        head = assessor.head(worktree)
        tips.add(head if branch(worktree) != target else "")
        tree = assessor.snapshot(worktree).tree
        if tree != refs.resolve(here, head or "HEAD", "tree"):
            objects.keep(worktree, head, tree)
            message, fix = f"{worktree.top} has uncommitted work", shelve
            if conflicted := objects.with_new_markers(worktree, head, tree):
                message += f", with conflict markers in {text.listed(conflicted)}"
            elif item and item.group == STARTED:
                fix = commit_command(worktree.top, item.spec.title)
            yield Unmet("dirty-worktree", message, fix)
    carried_on = item and item.replaced_by and item.commit
    for tip in tips - {"", carried_on}:
        fork = history.merge_base(here, tip, assessor.targets(target).values())
        change = history.change_between(here, fork, tip)[0]
        # What the item's own commit has is accounted for by the item.
        if not (
            (item and item.merged and item.commit == tip) or assessor.landing(ledger, change, tip)
        ):
            message = f"{checkout.branch or checkout.name} has commits that are not on {target}"
            yield Unmet("unmerged-work", message, shelve)


def _put_away(
    assessor: Assessor, writer: Writer, checkout: Checkout, worktree: Worktree | None, loose: bool
) -> None:
    """Before a worktree goes, what only it holds gets a ref."""
    item = writer.ledger.get(Item, checkout.item)
    if not worktree or not item:
        return
    if loose:
        note = f"when the lane {checkout.lane} closed"
        workspaces.save(assessor, writer, item, assessor.project.anonymous(), note, worktree)
    if item.group == STARTED and item.worktree == checkout.name and not item.pinned:
        standing = assessor.standing(writer.ledger, item)
        if standing.facts.bytes and standing.facts.bytes.commit:
            pin(assessor.project, writer, standing)
