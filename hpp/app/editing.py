"""Edits that need the log or git to judge, and noting who makes them."""

import os
from collections.abc import Iterator
from contextlib import suppress

from hpp import secrets, text
from hpp.app import liveness, standpoints
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.project import Project, current_item
from hpp.app.visits import Visit, worktree_of
from hpp.errors import Refusal, Unmet
from hpp.policy.decision import Decision
from hpp.protocol import scope
from hpp.protocol.actors import Actor, share_a_session
from hpp.protocol.claims import Claim, reserves, still_holds
from hpp.protocol.events import MakerSeen
from hpp.protocol.families import family_of
from hpp.protocol.gates import widening_command
from hpp.protocol.ledger import Ledger, config_in
from hpp.protocol.records import STARTED, Item
from hpp.repo import memo
from hpp.repo.git import git, records
from hpp.repo.locate import Worktree
from hpp.repo.snapshot import snapshot


def before_edit(
    visit: Visit, worktree: Worktree, paths: list[str], noting: bool
) -> Decision | None:
    """The first objection, if any. With none, the session is noted as a maker of the item there."""
    if not (paths := _not_ignored(worktree, paths)):
        return None
    with visit.project(worktree) as project:
        with project.log.read() as ledger:
            found = _objections(visit, project, ledger, paths)
            unmet = next(found, None) if "territory" in visit.duties else None
        if noting and not (unmet and visit.enforcing):
            note_maker(visit, project)
    if not unmet:
        return None
    reason = text.line(f"{unmet.message[0].upper()}{unmet.message[1:]}.")
    return Decision("BLOCK", unmet.code, reason, text.line(unmet.fix))


def exposed_secrets(path: str, new: str) -> list[str]:
    """The kinds of secret that this text adds to a file, unless git ignores the file."""
    worktree = worktree_of(path)
    if worktree and not _not_ignored(worktree, [path[len(worktree.top) + 1 :]]):
        return []
    old = ""
    if os.path.isfile(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            old = file.read()
    lines = set(old.splitlines())
    added = "\n".join(line for line in new.splitlines() if line not in lines)
    return [] if added in old else secrets.find(added)


def _not_ignored(worktree: Worktree, paths: list[str]) -> list[str]:
    """An ignored file, like one in .git, is no part of any change."""
    listed = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    asked, env = ("check-ignore", "-z", "--stdin"), {"GIT_LITERAL_PATHSPECS": "0"}
    ignored = records(git(worktree, *asked, input=listed, env=env, ok=(0, 1, 128)))
    return [p for p in paths if b"./" + os.fsencode(p) not in ignored and not p.startswith(".git/")]


def _item_at_work(ledger: Ledger, worktree: Worktree) -> Item | None:
    item = current_item(ledger, worktree.name)
    return item if item and item.group == STARTED and not item.pinned else None


def _objections(
    visit: Visit, project: Project, ledger: Ledger, paths: list[str]
) -> Iterator[Unmet]:
    item, actor = _item_at_work(ledger, project.here), project.caller()
    if item:
        yield from _right_to_write(visit, project, ledger, item)
        # What is changed already may be edited again, or nothing could be undone.
        now = Assessor(project).facts(ledger, item).bytes
        paths = [path for path in paths if not now or path not in now.paths]
    is_cleared = item and not _strays(item, paths)
    for other in () if is_cleared else standpoints.held_items(project, ledger):
        assert other.holder
        taken = [path for path in paths if not scope.outside(other.spec.scope, [path])]
        is_ours = item and (other.id == item.id or not reserves(other, Claim(item, actor)))
        if taken and other.spec.scope and not is_ours:
            lane, there = other.holder.lane, Assessor(project).worktree(other.worktree)
            message = f"the lane {lane} reserves {text.listed(taken)} for {other.id}"
            fix = f"Ask that lane for the change: hpp lane send {lane} TEXT"
            if there and share_a_session(actor, other.holder):
                fix = f"That item is yours: edit its files in {there.top}"
            yield Unmet("lane-territory", message, fix)
    if item and (strays := scope.outside(item.spec.scope, paths)):
        message = f"the scope of {item.id} does not cover {text.listed(strays)}"
        fix = (
            f"Keep scratch files in a temp folder. For real work: {widening_command(item, strays)}"
        )
        yield Unmet("out-of-scope", message, fix)


def _strays(item: Item, paths: list[str]) -> list[str]:
    """An item's own scope was cleared against the others' when it started."""
    return scope.outside(item.spec.scope, paths) if item.spec.scope else paths


def _right_to_write(visit: Visit, project: Project, ledger: Ledger, item: Item) -> Iterator[Unmet]:
    actor = project.caller()
    if not visit.may_make:
        message = "this agent was started to read, and not to edit"
        yield Unmet("read-only-role", message, "Say in your answer what should change.")
    yield from still_holds(item, actor)
    is_maker = any(share_a_session(actor, maker) for maker in item.makers)
    if project.here != visit.here and not is_maker and liveness.holds(project, ledger, item):
        assert item.holder
        message = f"{project.here.top} is the worktree of the lane {item.holder.lane}"
        fix = f"Edit in your own worktree, or ask: hpp lane send {item.holder.lane} TEXT"
        yield Unmet("lane-territory", message, fix)


def note_maker(visit: Visit, project: Project) -> None:
    """Once for each session, model and item."""
    post = visit.post_in(project.here)
    if not post or visit.is_noted(post) or not visit.may_make or "makers" not in visit.duties:
        return
    with project.log.write() as writer:
        if item := _item_at_work(writer.ledger, project.here):
            maker = _maker(visit, writer.ledger, item)
            if maker not in item.makers:
                writer.add(MakerSeen(), item.id, maker)
    standpoints.work_out(project.here)


def _maker(visit: Visit, ledger: Ledger, item: Item) -> Actor:
    """A model that is not known has no family, and then no model may check the item."""
    assert item.holder
    model, sessions = secrets.scrub(visit.model), (visit.session,)
    anyone = Actor(sessions=sessions)
    declared = next((m for m in item.makers if m.family and share_a_session(anyone, m)), None)
    if not model:
        model = declared.model if declared else visit.host["family"]
    try:
        family = family_of(model, config_in(ledger).families)
    except Refusal:
        family = declared.family if declared else ""
    lane = item.holder.lane
    # An event in a lane's name says what model that lane runs, so it must not be another's.
    is_unknown = any(m.lane == lane and m.model and not m.family for m in item.makers)
    if family and (is_unknown or item.holder.family not in ("", family)):
        lane = family if family != lane else f"{family}-2"
    return Actor(lane, model, family, sessions)


def note_unseen_edits(visit: Visit, since: int | None) -> None:
    """Note as a maker a session whose command, begun at `since`, left files different.

    Both must hold of a file: its bytes differ from this session's last look, and it was written
    while the command ran. With no time given this only takes a look.
    """
    here = visit.here
    assert here
    key, tree = f"look {here.top} {visit.session}", snapshot(here).tree
    before = memo.recall(here, key)
    if before != tree:
        memo.save(here, key, tree)
    if since is None or before == tree:
        return
    with visit.project() as project:
        with project.log.read() as ledger:
            item = _item_at_work(ledger, here)
        paths = changed_paths(here, before or item.base, tree) if item else []
        if any(_written_at(f"{here.top}/{path}") >= since for path in paths):
            note_maker(visit, project)


def _written_at(path: str) -> int:
    """For a file that is gone, when its folder last changed."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(path).st_ctime_ns
    return _written_at(os.path.dirname(path))
