"""Judging a tool call before it runs. What is plainly in order is settled without the log."""

from __future__ import annotations

import os

from hpp.app.visits import Place, Visit, worktree_of
from hpp.policy.decision import Decision
from hpp.policy.inquiry import Inquiry
from hpp.policy.judge import examine, judge, judge_path
from hpp.policy.unknown import known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Literal, TypedDict

    from hpp.repo.locate import Worktree

    class Judgement(TypedDict):
        action: str
        rule: str
        reason: str
        instead: str


def check_command(command: str, path: str = ".") -> Judgement:
    """The policy's answer in that folder, with the additions that its project has adopted."""
    found = judge(command, Place(path).setting())
    return {
        "action": found.action,
        "rule": found.rule,
        "reason": found.reason,
        "instead": found.instead,
    }


def before_command(visit: Visit, command: str, folder: str) -> Decision | None:
    """None allows. Files that the command is seen to write are judged like any other edit."""
    setting = visit.setting()
    setting.cwd = os.path.abspath(os.path.join(visit.cwd, folder))
    inquiry = examine(command, setting)
    if inquiry.opens_shell and visit.host["types_unseen"]:
        inquiry.report("open-shell", command)
    ruling = _stops(inquiry.decision) if "policy" in visit.duties else None
    if ruling and ruling.action == "BLOCK":
        return ruling
    written = {
        path: inquiry.files.get(path, "")
        for path in inquiry.changes
        if known(path) and not path.startswith("/dev/")
        if path in inquiry.files or os.path.isfile(path)
    }
    return _edits(visit, written, noting=not ruling) or ruling


def before_read(visit: Visit, path: str, access: Literal["read", "search"]) -> Decision | None:
    return _stops(judge_path(path, access, visit.setting())) if "policy" in visit.duties else None


def before_write(visit: Visit, written: Mapping[str, str]) -> Decision | None:
    """`written` has the new text for each path."""
    setting, ruling = visit.setting(), None
    for path in written if "policy" in visit.duties else ():
        ruling = _stops(judge_path(path, "write", setting)) or ruling
        if ruling and ruling.action == "BLOCK":
            return ruling
    paths = {os.path.join(visit.cwd, os.path.expanduser(p)): text for p, text in written.items()}
    # A person may say yes to what is MANUAL, so the edit is noted all the same.
    return _edits(visit, paths, noting=not ruling or visit.host["asks"]) or ruling


def _stops(decision: Decision) -> Decision | None:
    return None if decision.action == "ALLOW" else decision


def _edits(visit: Visit, written: Mapping[str, str], noting: bool) -> Decision | None:
    real = {os.path.realpath(path): text for path, text in written.items()}
    ruling = next(_secrets(visit, real), None) if "secrets" in visit.duties else None
    if ruling and visit.enforcing:
        return ruling
    by_worktree: dict[Worktree, list[str]] = {}
    for path in real if visit.posts and visit.here else ():
        there = worktree_of(path)
        if there and visit.here and there.common_dir == visit.here.common_dir:
            by_worktree.setdefault(there, []).append(path[len(there.top) + 1 :])
    for worktree, paths in by_worktree.items():
        if not _plainly_in_order(visit, worktree, paths):
            from hpp.app.editing import before_edit

            ruling = ruling or before_edit(visit, worktree, paths, noting)
    return ruling


def _plainly_in_order(visit: Visit, worktree: Worktree, paths: list[str]) -> bool:
    """A noted maker's edit of paths that are in its own scope, or else in nobody's."""
    from hpp.protocol.scope import outside

    post = visit.post_in(worktree)
    if post and not (visit.may_make and visit.is_noted(post)):
        return False
    if post and post["scope"]:
        return not outside(post["scope"], paths)
    return all(outside(other["scope"], paths) == paths for other in visit.posts if other["scope"])


def _secrets(visit: Visit, written: Mapping[str, str]) -> Iterator[Decision]:
    for path, text in written.items():
        if not text:
            continue
        from hpp import secrets

        if secrets.find(text):
            from hpp.app.editing import exposed_secrets

            if kinds := exposed_secrets(path, text):
                inquiry = Inquiry(visit.setting())
                inquiry.report("secret-in-write", f"{', '.join(kinds)} in {path}")
                yield inquiry.decision
