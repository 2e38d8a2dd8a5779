"""Saving work in progress, and getting it back."""

import threading
from typing import TypedDict

from hpp.app import workspaces
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.evidence import Ran, run_evidence
from hpp.app.project import Project
from hpp.app.workspaces import Live
from hpp.errors import refuse, require
from hpp.protocol.actors import Actor
from hpp.protocol.events import MakerSeen
from hpp.protocol.gates import restart_command
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Item, clone_of
from hpp.protocol.standing import under_way
from hpp.repo import checkouts, refs
from hpp.repo.locate import Worktree
from hpp.secrets import scrub
from hpp.store.races import decides


class Saved(TypedDict):
    id: str
    checkpoint: str
    notes: list[str]
    next: str


class Checkpointed(Ran):
    checkpoint: str


class Restored(TypedDict):
    id: str
    restored: str
    paths: list[str]
    # The checkpoint of what was there before.
    replaced: str
    next: str


@decides
def save_checkpoint(
    project: Project, item: str | None = None, *, lane: str = "", note: str = ""
) -> Saved:
    assessor = Assessor(project)
    found, _ = _with_files(assessor, item)
    with project.log.write() as writer:
        found = item_named(writer.ledger, found.id)
        require(under_way(found))
        actor, holder = project.worker_on(writer.ledger, found, lane), found.holder
        assert holder
        # A session that saves a lane's work has taken that work up.
        maker = Actor(holder.lane, holder.model, holder.family, project.sessions)
        if project.sessions and maker not in found.makers:
            writer.add(MakerSeen(), found.id, maker)
        commit = workspaces.save(assessor, writer, found, actor, scrub(note))
        saved = item_named(writer.ledger, found.id).checkpoint
    kept_here = writer.member.remote and not (saved and saved.shared)
    return {
        "id": found.id,
        "checkpoint": commit or "",
        "notes": [workspaces.unshared_note(found)] if kept_here else [],
        "next": f"hpp evidence run {found.id}",
    }


def checkpoint(
    project: Project,
    item: str | None = None,
    *,
    lane: str = "",
    note: str = "",
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Checkpointed:
    """Save the work, then run the checks. If they pass, the item is in the review queue."""
    saved = save_checkpoint(project, item, lane=lane, note=note)
    ran = run_evidence(project, saved["id"], lane=lane, live=live, cancel=cancel)
    return {**ran, "checkpoint": saved["checkpoint"]}


def restore(
    project: Project, item: str | None = None, *, source: str | None = None, lane: str = ""
) -> Restored:
    """Make the worktree's files those of the last checkpoint, or of `source`.

    What they were is checkpointed first, so restoring twice undoes it.
    """
    assessor = Assessor(project)
    found, worktree = _with_files(assessor, item)
    commit = (
        refs.resolve(worktree, source) if source else found.checkpoint and found.checkpoint.commit
    )
    if not commit:
        message = f"{source!r} names no commit" if source else f"{found.id} has no checkpoint"
        raise refuse("no-checkpoint", message, f"hpp work show {found.id}")
    replaced = save_checkpoint(project, found.id, lane=lane, note=f"before restoring {commit[:12]}")
    before = refs.resolve(worktree, replaced["checkpoint"], "tree")
    checkouts.write_files(worktree, before, commit)
    return {
        "id": found.id,
        "restored": commit,
        "paths": changed_paths(worktree, before, commit),
        "replaced": replaced["checkpoint"],
        "next": f"hpp resume {found.id}",
    }


def _with_files(assessor: Assessor, name: str | None) -> tuple[Item, Worktree]:
    with assessor.project.log.read(fresh=True) as ledger:
        item = assessor.project.item(ledger, name)
        if clone_of(item.worktree):
            assessor.project.worker_on(ledger, item)
    require(under_way(item))
    worktree = assessor.own_worktree(item)
    if not worktree:
        raise refuse("bytes-gone", f"{item.id} has no worktree of its own", restart_command(item))
    assessor.snapshot(worktree)
    return item, worktree
