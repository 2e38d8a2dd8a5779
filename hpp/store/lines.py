"""An event as one line of the log."""

import json
from datetime import datetime

from hpp.protocol import canonical, events
from hpp.protocol.actors import Actor
from hpp.protocol.events import Entry, Event
from hpp.store.blobs import Blobs
from hpp.store.chain import VERSION, Position

_MOST_DATA_BYTES = (1 << 20) - 4096


def encode(
    after: Position, time: str, actor: Actor, item: str, event: Event, blobs: Blobs
) -> bytes:
    fields = {
        "v": VERSION,
        "seq": after.seq + 1,
        "time": time,
        "actor": actor,
        "item": item,
        "type": event.TYPE,
        "data": event,
        "prev_sha256": after.sha256,
        "whole": False,
    }
    line = canonical.encode(fields)
    if len(line) > _MOST_DATA_BYTES:
        fields["blob"] = blobs.put(canonical.encode(fields.pop("data")))
        line = canonical.encode(fields)
    return line


def decode(line: bytes, blobs: Blobs) -> Entry:
    """Raises ValueError for a line that is no event."""
    try:
        fields = json.loads(line)
        data = json.loads(blobs.get(fields["blob"])) if "blob" in fields else fields["data"]
        if not datetime.fromisoformat(fields["time"]).tzinfo or not isinstance(fields["item"], str):
            raise ValueError("its time or item is malformed")
        return Entry(
            fields["seq"],
            fields["time"],
            canonical.structure(fields["actor"], Actor),
            fields["item"],
            canonical.structure(data, events.type_named(fields["type"])),
        )
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"unknown or missing {error}") from error
