"""From BASE..HEAD to the two trees between which everything must be signed."""

from shlex import quote
from typing import NamedTuple

from hpp.app import rules
from hpp.errors import Refusal, refuse
from hpp.protocol.config import FILE, Config
from hpp.protocol.covering import Grant, Ground
from hpp.repo import history, refs, remotes
from hpp.repo.git import git_text
from hpp.repo.locate import Worktree
from hpp.repo.overlays import Overlay, Overlays


class Span(NamedTuple):
    """`goal` is what merging would leave on the base. If that conflicts, the trees are those of
    the fork point and of the head."""

    base: str
    head: str
    start: str
    goal: str
    config: Config
    repositories: frozenset[str]
    conflicts: bool = False
    # With no approvers on the base, the commit whose approvers are taken on trust.
    first_use: str = ""


def ends(here: Worktree, given: str) -> tuple[str, str]:
    """The two commits. The base is empty where it is all zeros, as git gives it for a new ref."""
    base, dots, head = given.replace("...", "..").partition("..")
    if not dots or not base:
        message = f"{given!r} is not of the form BASE..HEAD"
        raise refuse("usage", message, "hpp attest verify --range origin/main..HEAD")
    is_new = len(base) >= 40 and not base.strip("0")
    found = "" if is_new else _commit(here, base), _commit(here, head or "HEAD")
    if found[0] != found[1] and history.is_shallow(here):
        raise _shallow(here, "this clone is shallow, and the check needs the target's history")
    return found


def _commit(here: Worktree, revision: str) -> str:
    if commit := refs.resolve(here, revision):
        return commit
    message = f"{revision!r} names no commit in this clone"
    if history.is_shallow(here):
        raise _shallow(here, f"{message}, which is shallow")
    remote = remotes.usual(here)
    if remote and refs.resolve(here, f"refs/remotes/{remote}/{revision}"):
        fix = f"git branch {quote(revision)} {quote(f'{remote}/{revision}')}"
        raise refuse("unknown-revision", f"{message} (did you mean {remote}/{revision}?)", fix)
    raise refuse("unknown-revision", message, _fetch(here) if remote else "git log --oneline")


def _shallow(here: Worktree, message: str) -> Refusal:
    return refuse("shallow-clone", message, f"{_fetch(here, '--unshallow ')} && hpp attest fetch")


def _fetch(here: Worktree, options: str = "") -> str:
    remote = remotes.usual(here) or "origin"
    return f"git fetch {options}{quote(remote)} {quote(f'+refs/heads/*:refs/remotes/{remote}/*')}"


def readings(here: Worktree, overlays: Overlays, base: str, head: str) -> list[Span]:
    """One span or, where the range brings the first approvers, the two ways to read it."""
    start = refs.resolve(here, base, "tree") if base else overlays.empty
    if history.is_ancestor(here, head, base):
        return [Span(base, head, start, start, Config(), frozenset())]
    if conflicts := not (goal := _merged(here, overlays, base, head)):
        start, goal = (refs.resolve(here, each, "tree") for each in (_fork(here, base, head), head))
    config = (rules.in_tree(here, base) if base else None) or Config()
    repositories = frozenset([history.identity(here, base)])
    span = Span(base, head, start, goal, config, repositories, conflicts)
    if config.approvers:
        return [span]
    first = _from_first_use(here, overlays, span)
    # A branch from before hpp gets no first use of its own, once the target has approvers.
    if (usual := rules.on_target(here)) and usual.approvers:
        if not first or not is_on_target(here, usual, first[0].first_use):
            return [span._replace(config=usual)]
    elif not first:
        message = f"neither the base nor the range has an {FILE} with an approver"
        raise refuse("no-approvers", message, "hpp init --apply")
    return first


def is_on_target(here: Worktree, config: Config, commit: str) -> bool:
    tips = refs.targets(here, config.target).values()
    return any(history.is_ancestor(here, commit, tip) for tip in tips)


def _merged(here: Worktree, overlays: Overlays, base: str, head: str) -> str:
    """Empty on a conflict."""
    if history.is_ancestor(here, base, head):
        return refs.resolve(here, head, "tree")
    if not history.merge_base(here, base, [head]):
        raise refuse("unrelated-history", "the two ends share no history", "git log --graph --all")
    call = overlays.vault.start("merge-tree", "--write-tree", base, head).wait()
    tree = call.output((0, 1) if call.stdout else (0,)).split()[0].decode()
    return "" if call.code else tree


def _fork(here: Worktree, base: str, head: str) -> str:
    first, *others = git_text(here, "merge-base", "--all", base, head).split()
    if others:
        message = "the range conflicts with its base, and has left it at more than one commit"
        raise refuse("merge-conflict", message, f"git merge {base}")
    return first


def _from_first_use(here: Worktree, overlays: Overlays, span: Span) -> list[Span]:
    """The file may have a commit of its own, or be part of the first item's unfinished work."""
    for touch in overlays.touches(span.head, span.base, [FILE]):
        try:
            config = rules.in_tree(here, touch.commit)
        except Refusal:
            continue
        if not config or not config.approvers:
            continue
        commits = (touch.commit, touch.parent)
        repositories = frozenset(history.identity(here, each) for each in commits)
        onto = "" if span.conflicts else span.base
        trusted = span._replace(config=config, repositories=repositories, first_use=touch.commit)
        starts = (_merged(here, overlays, onto, c) if c else overlays.empty for c in commits)
        return [trusted._replace(start=start or span.start) for start in starts]
    return []


def rebasing_differs(overlays: Overlays, ground: Ground, span: Span) -> list[str]:
    """Where a clean rebase would leave other bytes than a merge does.

    It drops what merge commits edit, and can bring back what the base has since removed. Hosts
    differ on whether it skips the commits that the base seems to have, so both ways are tried.
    """
    commits = overlays.to_rebase(span.head, span.base)
    known = overlays.trees_and_times(each for row in commits for each in row[:2] if each)
    trees = {"": overlays.empty} | {commit: tree for commit, (tree, _) in known.items()}
    pairs = [(trees[parent], trees[commit]) for commit, parent, _ in commits]
    diffs = zip(pairs, overlays.diffs(pairs), strict=True)
    every = [Grant("", "", "", *pair, edits) for pair, edits in diffs]
    new = [each for each, (_, _, is_there) in zip(every, commits, strict=True) if not is_there]
    paths: set[str] = set()
    for changes in [every] if new == every else [every, new]:
        if (files := ground.replayed(changes)) is not None:
            paths.update(overlays.differences(Overlay(span.start, files), span.goal))
    return sorted(paths)
