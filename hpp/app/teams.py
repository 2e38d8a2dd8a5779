"""Sharing one log between clones, through a ref of their git remote."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from shlex import quote
from typing import TypedDict

from hpp import text
from hpp.app import liveness, rules, workspaces
from hpp.app.assessor import Assessor
from hpp.app.project import Project
from hpp.errors import Refusal, refuse
from hpp.protocol import travel
from hpp.protocol.events import LeaseRenewed
from hpp.protocol.ledger import Ledger, config_in, item_named
from hpp.protocol.records import STARTED, Item, Lane, clone_of
from hpp.repo import refs, remotes
from hpp.secrets import scrub
from hpp.store import heartbeats, held, team
from hpp.store.chain import Position
from hpp.store.races import decides
from hpp.store.shared import Shared
from hpp.store.writer import Writer

# A lane that is alive says so this many times before it would look suspect.
_RENEWALS = 3


class Team(TypedDict):
    remote: str | None
    clone: str
    events: int
    head_sha256: str
    as_of: str | None
    # Events that hooks wrote, and that the next write or sync takes along.
    held: int
    notes: list[str]
    next: str


def team_status(project: Project) -> Team:
    """What this clone knows, without asking the remote."""
    store, member = project.here.store, team.member(project.here.store)
    with project.log.read() as ledger:
        end = ledger.position
    return {
        "remote": scrub(member.remote) or None,
        "clone": member.clone,
        "events": end.seq,
        "head_sha256": end.sha256,
        "as_of": team.as_of(store),
        "held": len(held.entries(store)),
        "notes": [],
        "next": "hpp status",
    }


def enable_team(project: Project, remote: str | None = None) -> Team:
    """Put this clone's whole log on the remote, with a checkpoint of each item under way."""
    name, before = _remote_named(project, remote), team.member(project.here.store)
    project.require_person("Publishing the log", f"hpp team enable {quote(scrub(name))}")
    if not before.remote:
        _adopt_first_rules(project)
    with project.log.shared(name) as shared:
        if shared.fetch(whole=True):
            if not before.ever_joined or not shared.has_ours():
                message = f"{scrub(name)} has a team's log already"
                raise refuse("team-exists", message, f"hpp team join {quote(scrub(name))}")
            project.log.become(name, before.clone)
        else:
            # First, so that no local write can slip in behind what is published.
            project.log.become(name, before.clone)
            try:
                _publish(project, shared)
            except BaseException:
                # Once the remote has the log, a local write would part the two for good.
                if not _arrived(shared):
                    project.log.become(before.remote, before.clone)
                raise
    return _synced(project, all_work=True)


def join_team(project: Project, remote: str | None = None, *, set_aside: bool = False) -> Team:
    """Take the remote's log. A log of this clone's own goes only with `set_aside`, and is kept."""
    store, name = project.here.store, _remote_named(project, remote)
    before, anyway = team.member(store), f"hpp team join {quote(scrub(name))} --set-aside"
    if set_aside:
        project.require_person("Setting a log aside", anyway)
    notes = []
    with project.log.shared(name) as shared:
        if not shared.fetch(whole=True):
            message = f"{scrub(name)} has no team's log"
            raise refuse("no-team", message, f"hpp team enable {quote(scrub(name))}")
        continues = shared.has_ours()
        with project.log.read() as ledger:
            worth_keeping = before.ever_joined or ledger.count(Item)
        if not continues and worth_keeping and not set_aside:
            message = f"this clone's log has events that the one on {scrub(name)} lacks"
            raise refuse("own-log", message, anyway)
        same_team = continues or before.remote == name
        known = same_team and before.ever_joined and not before.is_copied(store)
        project.log.become(name, before.clone if known else os.urandom(4).hex())
        if not continues:
            kept = project.log.cut_back(Position(), "joined a team")
            notes.append(f"the log that was here is kept in {project.log.blobs.path(kept.blob)}")
    joined = _synced(project)
    joined["notes"] += [*notes, *_strangers(project)]
    return joined


def sync_team(project: Project, *, restore: bool = False) -> Team:
    """Fetch the log, send what hooks held back, and renew the leases of this clone's live lanes.

    With `restore`, a remote log that was rewound or damaged becomes this clone's again.
    """
    if restore:
        project.require_person("Replacing the team's log", "hpp team sync --restore")
        with project.log.shared() as shared:
            try:
                shared.pull(whole=True)
            except Refusal as refusal:
                if refusal.codes not in (["team-rewound"], ["team-damaged"]):
                    raise
                _publish(project, shared)
    return _synced(project)


@decides
def leave_team(project: Project) -> Team:
    """Go on with the log as a local one. The remote and the other clones are left as they are."""
    store = project.here.store
    project.require_person("Leaving the team", "hpp team leave")
    if (member := team.member(store)).remote:
        with project.log.shared(member.remote):
            project.log.become("", member.clone)
    with project.log.write() as writer:
        writer.add_held()
    held.forget(store, [entry.held for entry, _ in writer.finished()])
    return team_status(project)


def _remote_named(project: Project, remote: str | None) -> str:
    """A folder is named in full, since every worktree must find it."""
    name = remotes.chosen(project.here, remote or team.member(project.here.store).remote)
    return os.path.abspath(name) if name.startswith(("./", "../")) else name


@decides
def _adopt_first_rules(project: Project) -> None:
    with rules.writing(project):
        pass


def _publish(project: Project, shared: Shared) -> None:
    def needed() -> Iterator[str]:
        with project.log.read() as ledger:
            for item in ledger.scan(Item):
                yield from travel.commits_behind(item)

    shared.publish(needed())


def _arrived(shared: Shared) -> bool:
    try:
        return bool(shared.fetch()) and shared.has_ours()
    except Refusal:
        return False


def _strangers(project: Project) -> list[str]:
    """Whoever could push first chose the log's first approvers. The target branch is protected."""
    with project.log.read() as ledger:
        approvers = config_in(ledger).approvers
    committed = rules.on_target(project.here)
    trusted = committed.approvers.values() if committed else ()
    names = [name for name, key in approvers.items() if key not in trusted]
    said = f"the log's approvers include {text.listed(names)}, whom the target branch does not name"
    return [said] if names else []


def _synced(project: Project, *, all_work: bool = False) -> Team:
    notes = _sync(Assessor(project), all_work)
    return {**team_status(project), "notes": notes}


@decides
def _sync(assessor: Assessor, all_work: bool) -> list[str]:
    project, notes = assessor.project, []
    if not team.member(project.here.store).remote:
        raise refuse("no-team", "this clone is in no team", "hpp team --help")
    with project.log.write() as writer:
        pace = config_in(writer.ledger).lanes.suspect_after / _RENEWALS
        for item in list(writer.ledger.scan(Item, STARTED)):
            if clone_of(item.worktree):
                continue
            if lane := _alive_unseen(project, writer.ledger, item, pace):
                writer.add(LeaseRenewed(), actor=lane.actor)
            if not item.pinned and not _share(assessor, writer, item, all_work):
                notes.append(workspaces.unshared_note(item))
    team.sync_due(project.here.store, pace)
    return notes


def _alive_unseen(project: Project, ledger: Ledger, item: Item, pace: float) -> Lane | None:
    """The item's lane, if it has shown life lately that the other clones know nothing of."""
    lane = ledger.get(Lane, item.holder.lane) if item.holder else None
    if not lane or lane.released:
        return None
    written, now = datetime.fromisoformat(lane.seen).timestamp(), time.time()
    seen = now if liveness.at_work(project, item) else heartbeats.last(project.here.store, lane.key)
    return lane if seen - written > pace / 2 and now - seen < pace * _RENEWALS else None


def _share(assessor: Assessor, writer: Writer, item: Item, all_work: bool) -> bool:
    """Short of `all_work`, only bytes that were shared and have since been committed go again."""
    worktree, last = assessor.worktree(item.worktree), item.checkpoint
    if not worktree:
        return True
    try:
        moved = last and last.head != refs.head(worktree)
        if not all_work and not (last and moved and last.tree == assessor.snapshot(worktree).tree):
            return True
        workspaces.save(assessor, writer, item, assessor.project.anonymous(), "")
    except Refusal:
        return False
    saved = item_named(writer.ledger, item.id).checkpoint
    return bool(saved and saved.shared)
