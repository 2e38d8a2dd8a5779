"""The worktrees that hpp makes: for a lane to work in, and for checks to run in."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from threading import Event

from hpp import secrets
from hpp.app import liveness
from hpp.app.assessor import Assessor
from hpp.app.project import Project
from hpp.errors import Refusal, refuse
from hpp.protocol import canonical, events
from hpp.protocol.actors import Actor
from hpp.protocol.config import Config
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import Ledger, config_in, item_named
from hpp.protocol.records import Checkout, Checkpoint, Item, clone_of
from hpp.protocol.runs import Check
from hpp.repo import checkouts, objects, refs
from hpp.repo.locate import Worktree, is_unfinished, worktree_named
from hpp.repo.snapshot import ignored_paths
from hpp.repo.survey import Survey
from hpp.store import locks
from hpp.store.writer import Writer

Live = Callable[[bytes], None] | None


def effort(project: Project, item: str) -> AbstractContextManager[None]:
    """One process at a time works on an item. Whether it still lives is whether it holds this."""
    return liveness.alone(project, project.effort_lock(item), item, f"hpp status {item}")


def branch_for(worktree: str) -> str:
    return f"hpp/{worktree}"


def free_name(project: Project, ledger: Ledger, item: Item) -> str:
    folder = checkouts.lanes_folder(project.here, config_in(ledger).lanes.folder)
    names = (f"{item.id}-{number}" if number > 1 else item.id for number in count(1))
    return next(
        name
        for name in names
        if not ledger.get(Checkout, name)
        and checkouts.name_is_free(project.here, folder, name, branch_for(name))
    )


def ignored_blob(project: Project, survey: Survey) -> str:
    paths = ignored_paths(survey)
    return project.log.blobs.put(canonical.encode(paths)) if paths else ""


def newly_ignored(project: Project, item: Item, survey: Survey) -> list[str]:
    before = set(json.loads(project.log.blobs.get(item.ignored_blob)) if item.ignored_blob else [])
    return [path for path in ignored_paths(survey) if path not in before]


def save(
    assessor: Assessor,
    writer: Writer,
    item: Item,
    actor: Actor,
    note: str,
    worktree: Worktree | None = None,
) -> str | None:
    """Checkpoint the item's worktree, if it has one. No index, branch or file is touched."""
    worktree = worktree or assessor.worktree(item.worktree)
    if not worktree:
        return None
    tree, head = assessor.snapshot(worktree).tree, assessor.head(worktree)
    last, shared, base = item.checkpoint, False, ""
    if writer.member.remote and not _may_leak(worktree, head, tree):
        shared, base = True, assessor.base(writer.ledger, item, worktree)
    if last and last == Checkpoint(last.commit, tree, head, shared, base) and not note:
        return last.commit
    objects.keep(worktree, head, tree)
    if last and shared and not last.shared:
        # As a parent it would travel too.
        refs.protect(worktree, f"unshared/{item.id}/{last.commit}", last.commit)
        last = None
    # The one ref keeps every earlier checkpoint, as a parent.
    parents = [each for each in (head, last and last.commit) if each]
    commit = objects.commit(worktree, tree, parents, f"Checkpoint of {item.id}\n\n{note}")
    refs.protect(worktree, f"checkpoints/{item.id}", commit)
    writer.add(events.Checkpointed(commit, tree, head, note, shared, base), item.id, actor)
    return commit


def _may_leak(worktree: Worktree, head: str, tree: str) -> bool:
    """Whether the uncommitted part looks secret. What a user committed is meant to be pushed."""
    objects.keep(worktree, head, tree)
    patch = objects.diff(worktree, head, tree)
    added = "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+"))
    named = re.search(r"(?m)^\+\+ \"?b(/.*)?/\.env(?!\.example|\.sample)\b", added)
    return bool(named or secrets.find(added))


def unshared_note(item: Item) -> str:
    return (
        f"the other clones cannot see this work on {item.id}: what is uncommitted looks secret, or"
        " is inside a submodule. Commit or ignore it, then run the checks again"
    )


def last_head(here: Worktree, item: Item, checkout: Checkout | None) -> str:
    """The best commit from which to rebuild a worktree that is gone."""
    own = checkout and checkout.branch and not clone_of(checkout.name)
    tip = refs.resolve(here, f"refs/heads/{checkout.branch}") if checkout and own else ""
    return tip or (item.checkpoint and item.checkpoint.head) or item.head_at_start


def needs_setup(item: Item, event: events.WorkStarted) -> bool:
    return bool(event.branch) or (item.intent is not None and item.intent.effort == "setup")


def set_up(project: Project, name: str, live: Live, cancel: Event | None = None) -> str | None:
    """Make, or finish making, the item's worktree. Returns what went wrong, if anything did."""
    with project.log.read() as ledger:
        item, config = item_named(ledger, name), config_in(ledger)
        slot = ledger.count(Checkout)
    outputs: list[str] = []
    try:
        worktree = worktree_named(project.here, item.worktree)
        if not worktree or is_unfinished(worktree, worktree.name):
            saved = item.checkpoint
            tree = saved.tree if saved and saved.head == item.head_at_start else ""
            branch = branch_for(item.worktree)
            worktree = _make(project, config, item.worktree, item.head_at_start, branch, tree)
        lane = item.holder.lane if item.holder else ""
        variables = [f"HPP_ITEM={item.id}", f"HPP_LANE={lane}", f"HPP_SLOT={slot}"]
        _prepare(project, config, worktree, variables, live, outputs, cancel)
        outcome: events.Event = events.WorktreeReady(ignored_blob(project, Survey(worktree)))
    except Refusal as refusal:
        outcome = events.EffortFailed("setup", str(refusal), tuple(outputs))
    project.log.record(outcome, name, project.caller())
    return outcome.failure if isinstance(outcome, events.EffortFailed) else None


@contextmanager
def holding(
    project: Project,
    config: Config,
    item: Item,
    commit: str,
    live: Live,
    cancel: Event | None = None,
) -> Iterator[Worktree]:
    """A worktree whose files are exactly the commit's: the item's own if so, else a passing one."""
    assessor = Assessor(project)
    own = assessor.worktree(item.worktree)
    # Another clone's item, whose bytes its maker has not committed.
    commit = commit or (item.checkpoint.commit if item.checkpoint else "")
    if own and assessor.snapshot(own).tree == refs.resolve(own, commit, "tree"):
        yield own
        return
    name = f"{item.id}+checks"
    with locks.exclusive(project.lock_path(name)):
        worktree = _make(project, config, name, commit)
        try:
            _prepare(
                project, config, worktree, [f"HPP_ITEM={item.id}", "HPP_SLOT=0"], live, [], cancel
            )
            yield worktree
        finally:
            remove(project, worktree.top)


def files_of(
    assessor: Assessor, facts: Facts, live: Live = None, cancel: Event | None = None
) -> AbstractContextManager[Worktree]:
    """A worktree that has an item's bytes, pinned or not."""
    assert facts.bytes
    if own := assessor.own_worktree(facts.item):
        return nullcontext(own)
    return holding(assessor.project, facts.config, facts.item, facts.bytes.commit, live, cancel)


def remove(project: Project, path: str) -> None:
    with locks.exclusive(project.lock_path("worktrees")):
        checkouts.remove(project.here, path)


def _make(
    project: Project, config: Config, name: str, commit: str, branch: str = "", tree: str = ""
) -> Worktree:
    here = project.here
    path = f"{checkouts.lanes_folder(here, config.lanes.folder)}/{name}"
    if not branch or is_unfinished(here, name):
        remove(project, path)
    # Git reads every worktree's files while it adds one, and fails on one that is half added.
    with locks.exclusive(project.lock_path("worktrees")):
        worktree = checkouts.add(here, path, commit, branch)
    checkouts.fill(worktree, tree)
    return worktree


def _prepare(
    project: Project,
    config: Config,
    worktree: Worktree,
    variables: list[str],
    live: Live,
    outputs: list[str],
    cancel: Event | None,
) -> None:
    from hpp.evidence.check import run_check

    source = worktree_named(project.here, "") or project.here
    try:
        if config.lanes.copy:
            checkouts.copy_ignored(source, worktree, config.lanes.copy)
        if os.path.exists(f"{source.top}/.hpp"):
            from hpp.install.lanes import carry

            carry(source, worktree)
    except OSError as error:
        raise refuse("setup-failed", f"cannot copy a local file: {error}", "hpp doctor") from error
    if not config.lanes.setup:
        return
    argv = ("env", *variables, f"HPP_MAIN={source.top}", *config.lanes.setup)
    command = Check(argv, config.lanes.setup_timeout)
    result = run_check(
        "setup", command, worktree.top, keep=project.log.blobs.put, live=live, cancel=cancel
    )
    outputs.append(result.output_blob)
    if result.outcome != "passed":
        message = f"the set-up command did not succeed: {result.detail or result.outcome}"
        raise refuse("setup-failed", message, "hpp doctor")
