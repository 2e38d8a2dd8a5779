"""Bringing wiring that is ignored, or not committed yet, into a new lane's worktree."""

import os
import re
import shutil

from hpp.install.draft import Draft
from hpp.install.hosts import LAYOUTS
from hpp.repo.locate import Worktree


def carry(source: Worktree, lane: Worktree) -> None:
    """The copies ignore themselves, so they are no part of the lane's change.

    A file that the lane has from git stays as it is, since an edit of it would be.
    """
    filled = Draft(source.top).record.filled
    for folder in (layout["folder"] for layout in LAYOUTS.values()):
        ignore, inner = f"{lane.top}/{folder}/.gitignore", Draft(lane.top)
        paths = {inner.real(each.path) for each in filled if each.path.startswith(f"{folder}/")}
        missing = sorted(
            path
            for path in paths
            if path.startswith(f"{folder}/") and os.path.isfile(f"{source.top}/{path}")
            if not os.path.lexists(f"{lane.top}/{path}")
        )
        if not missing or os.path.lexists(ignore):
            continue
        os.makedirs(os.path.dirname(ignore), exist_ok=True)
        lines = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.removeprefix(folder)) for path in missing)
        with open(ignore, "w", encoding="utf-8") as file:
            file.write("\n".join(["/.gitignore", *lines, ""]))
        for path in missing:
            os.makedirs(os.path.dirname(f"{lane.top}/{path}"), exist_ok=True)
            shutil.copy(f"{source.top}/{path}", f"{lane.top}/{path}")
