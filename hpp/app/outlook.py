"""What a hook must know of the log before every tool call, remembered between calls.

`hpp.app.standpoints` works it out. Here it is only recalled, for as long as the log has grown by
nothing that bears on it, so this module imports next to nothing and holds no rule.
"""

from __future__ import annotations

import os

from hpp.repo.locate import Worktree
from hpp.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Post(TypedDict):
        """An item that is being worked on in a worktree."""

        item: str
        worktree: str
        lane: str
        family: str
        scope: list[str]
        # Whether a maker's session is known. If not, a person started it for an agent to take up.
        claimed: bool
        # The sessions that are its makers and may still write to it, with their models.
        writers: dict[str, list[str]]

    class Outlook(TypedDict):
        target: str
        policy: dict[str, Any]
        hooks: dict[str, Any]
        posts: list[Post]
        # For each command that failed lately: how often in a row, and the last error.
        failing: dict[str, tuple[int, str]]


_KEY = "outlook"
_BEARING = (
    b"config_adopted work_started work_edited work_ended work_pinned verified maker_seen"
    b" command_failed command_mended"
)
# Enough of the last line to hold its sequence number and the hash of the line before.
_SEAM_BYTES = 512
_MOST_SKIMMED = 4 << 20
_WORTH_NOTING = 64 << 10


def outlook(here: Worktree) -> Outlook | None:
    """None where hpp is not set up."""
    if not os.path.exists(_log(here)) and not os.path.exists(f"{here.top}/hpp.toml"):
        return None
    if known := _recall(here):
        return known
    from hpp.app.standpoints import work_out

    return work_out(here)


def held_stamp(here: Worktree) -> str:
    """In a team, a hook's events wait outside the log until the next sync."""
    return files.stamp(f"{here.store}/team/member", f"{here.store}/team/held")


def remember(here: Worktree, held: str, offset: int, found: Outlook) -> None:
    """`found` is true of the log up to that offset, and of the held events with that stamp."""
    from hpp.repo import memo

    with open(_log(here), "rb") as log:
        start = log.seek(max(0, offset - _SEAM_BYTES))
        memo.save(here, _KEY, (held, start, log.read(offset - start), found))


def _recall(here: Worktree) -> Outlook | None:
    from hpp.repo import memo

    if not (known := memo.recall(here, _KEY)) or known[0] != held_stamp(here):
        return None
    held, start, seam, found = known
    try:
        with open(_log(here), "rb") as log:
            log.seek(start)
            same, since = log.read(len(seam)) == seam, log.read(_MOST_SKIMMED)
    except FileNotFoundError:
        return None
    if not same or len(since) == _MOST_SKIMMED:
        return None
    if any(b'"type":"%s"' % name in since for name in _BEARING.split()):
        return None
    if len(since) > _WORTH_NOTING:
        remember(here, held, start + len(seam) + since.rfind(b"\n") + 1, found)
    return found  # type: ignore[no-any-return]


def _log(here: Worktree) -> str:
    return f"{here.store}/events.jsonl"
