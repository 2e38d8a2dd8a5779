"""Bringing wiring that is ignored, or not committed yet, into a new lane's worktree."""

import os
import re
import shutil
from pathlib import Path

from hpp.install import slots
from hpp.install.draft import Draft
from hpp.install.hosts import LAYOUTS
from hpp.install.slots import Piece
from hpp.repo.locate import Worktree


def carry(source: Worktree, lane: Worktree) -> None:
    """The copies ignore themselves, so they are no part of the lane's change.

    A file that the lane has from git stays as it is, since an edit of it would be.
    """
    ours, theirs = Draft(source.top), Draft(lane.top)
    for layout in LAYOUTS.values():
        folder, local = layout["folder"], layout.get("local_hooks", "")
        if os.path.lexists(ignore := Path(lane.top, folder, ".gitignore")):
            continue
        missing = [
            path
            for path in sorted({theirs.real(each.path) for each in ours.record.filled})
            if path.startswith(f"{folder}/") and ours.text(path) and theirs.text(path) is None
        ]
        needs_local = local and layout["hooks"] not in missing and theirs.text(local) is None
        hooks = _hooks_lacking(ours, theirs, layout["hooks"]) if needs_local else ""
        if not (paths := [*missing, *[local] * bool(hooks)]):
            continue
        ignore.parent.mkdir(exist_ok=True)
        lines = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.removeprefix(folder)) for path in paths)
        ignore.write_text("\n".join(["/.gitignore", *lines, ""]), encoding="utf-8")
        for path in missing:
            Path(lane.top, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"{source.top}/{path}", f"{lane.top}/{path}")
        if hooks:
            Path(lane.top, theirs.real(local)).write_text(hooks, encoding="utf-8")


def _hooks_lacking(ours: Draft, theirs: Draft, path: str) -> str:
    """Settings with only the hooks that the lane's file lacks. Empty if it lacks none."""
    settings = ""
    for slot in (each.slot for each in ours.record.filled if each.slot[:2] == (path, "hook")):
        if (content := slots.read(ours.text(path), slot)) and not theirs.found(slot):
            settings = slots.put(settings, Piece(slot, content), {})
    return settings
