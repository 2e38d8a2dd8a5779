"""The log itself: listing, checking, repairing and annotating it."""

import json
from typing import TYPE_CHECKING, Any, TypedDict

from hpp.app.project import Project
from hpp.errors import refuse
from hpp.protocol.ledger import item_named
from hpp.protocol.manifest import TRANSITIONS
from hpp.store import team
from hpp.store.chain import Damage
from hpp.store.races import decides

if TYPE_CHECKING:
    from hpp.protocol.events import BytesSetAside


class Chain(TypedDict):
    status: str
    events: int
    head_sha256: str
    # Bytes after the last whole command. The next write sets them aside.
    torn_bytes: int


class Repair(TypedDict):
    repaired: bool
    reason: str | None
    removed_bytes: int
    kept_in: str | None
    next: str


class Appended(TypedDict):
    seq: int
    type: str


def list_events(
    project: Project, item: str | None = None, *, after: int = 0, last: int | None = None
) -> list[dict[str, Any]]:
    """Events as the log has them, oldest first."""
    with project.log.read() as ledger:
        if item is not None:
            item_named(ledger, item)
        offsets = ledger.offsets(item, after, last)
    events = list(map(json.loads, project.log.chain.lines_at(offsets)))
    for event in events:
        if "blob" in event:
            event["data"] = json.loads(project.log.blobs.get(event["blob"]))
    return events


def verify_log(project: Project) -> Chain:
    """Refuses, naming the line, unless every line is as it was written.

    The chain shows accidents and casual edits. Whoever can write the store can rewrite all of it,
    though not its signatures.
    """
    end, torn = project.log.verify()
    status = "intact" if end.seq else "empty"
    return {"status": status, "events": end.seq, "head_sha256": end.sha256, "torn_bytes": torn}


def repair_log(project: Project) -> Repair:
    """Cut the log back to its last trustworthy event, keeping every byte that is removed."""
    from hpp.protocol.events import BytesSetAside

    # Damaging the log and repairing it would otherwise be a way to shed a failed review.
    project.require_person("Repairing the log", "hpp event repair")
    if team.member(project.here.store).remote:
        event = _fetch_again(project)
    else:
        entry = project.log.repair()
        event = entry.event if entry and isinstance(entry.event, BytesSetAside) else None
    return {
        "repaired": event is not None,
        "reason": event.reason if event else None,
        "removed_bytes": event.size if event else 0,
        "kept_in": project.log.blobs.path(event.blob) if event else None,
        "next": "hpp status",
    }


def _fetch_again(project: Project) -> "BytesSetAside | None":
    """A team's log is mended from the remote, so nothing is cut while that is out of reach."""
    kept = None
    with project.log.shared() as shared:
        shared.fetch()
        while True:
            try:
                project.log.verify()
            except Damage as damage:
                cut = project.log.cut_back(damage.intact, str(damage))
                kept = kept or cut
            else:
                shared.pull(whole=True)
                return kept


@decides
def append_note(
    project: Project,
    text: str = "",
    *,
    data: dict[str, Any] | None = None,
    item: str | None = None,
    kind: str = "note",
    lane: str = "",
) -> Appended:
    """A note changes no state. Every other kind of event has to be earned."""
    from hpp.protocol.events import Note
    from hpp.secrets import scrub, scrub_fields

    if kind != Note.TYPE:
        earned_by = {step["event"]: step["command"] for step in TRANSITIONS}
        how = f"only `{earned_by[kind]}` can earn it" if kind in earned_by else "it is not a note"
        fix = earned_by.get(kind, "hpp event append --help")
        raise refuse("gated-event", f"{kind!r} cannot be appended by hand: {how}", fix)

    note = Note(scrub(text), scrub_fields(data or {}))
    with project.log.write() as writer:
        if item is not None:
            item_named(writer.ledger, item)
        entry = writer.add(note, item or "", project.caller(lane))
    return {"seq": entry.seq, "type": Note.TYPE}
