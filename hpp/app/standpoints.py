"""Working out from the log what `hpp.app.outlook` remembers."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from hpp.app import liveness, outlook, rules
from hpp.app.project import Project
from hpp.errors import Refusal
from hpp.protocol.claims import still_holds
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import STARTED, Item, Rules
from hpp.protocol.sessions import FAILING, Gotcha
from hpp.repo.locate import Worktree

if TYPE_CHECKING:
    from hpp.app.outlook import Outlook, Post

# A failure that this many events have followed is forgotten.
_RECENT_EVENTS = 5000
_MOST_FAILING = 100


def work_out(here: Worktree) -> Outlook | None:
    held = outlook.held_stamp(here)
    with Project(here.top, {}, waits=False) as project, project.log.read() as ledger:
        adopted = ledger.get(Rules)
        config = adopted.config if adopted else rules.on_target(here)
        if not config:
            return None
        recent = ledger.scan(Gotcha, FAILING, after=ledger.position.seq - _RECENT_EVENTS)
        found: Outlook = {
            "target": config.target,
            "policy": config.sections.get("policy", {}),
            "hooks": config.sections.get("hooks", {}),
            "posts": [_post_of(item) for item in ledger.scan(Item, STARTED) if not item.pinned],
            "failing": {
                each.command: (each.failures, text_in(project, each.error_blob))
                for each in deque(recent, _MOST_FAILING)
            },
        }
        if adopted:
            outlook.remember(here, held, ledger.position.offset, found)
    return found


def text_in(project: Project, blob: str) -> str:
    """Empty for a blob that was edited, or that is on a teammate's machine."""
    try:
        return project.log.blobs.get(blob).decode()
    except Refusal:
        return ""


def held_items(project: Project, ledger: Ledger) -> list[Item]:
    """The items that have files to edit, and a lane whose lease still runs."""
    started = ledger.scan(Item, STARTED)
    return [item for item in started if not item.pinned and liveness.holds(project, ledger, item)]


def _post_of(item: Item) -> Post:
    assert item.holder
    writers: dict[str, list[str]] = {}
    for maker in item.makers:
        for session in maker.sessions:
            if not any(still_holds(item, evolve(maker, lane="", sessions=(session,)))):
                writers.setdefault(session, []).append(maker.model)
    return {
        "item": item.id,
        "worktree": item.worktree,
        "lane": item.holder.lane,
        "family": item.holder.family,
        "scope": list(item.spec.scope),
        "claimed": any(maker.sessions for maker in item.makers),
        "writers": writers,
    }
