"""An event as one line of the log."""

import json
import re
from collections.abc import Container
from datetime import datetime
from typing import Any

from hpp.protocol import canonical, events
from hpp.protocol.actors import Actor
from hpp.protocol.events import Entry, Event
from hpp.store.blobs import Blobs
from hpp.store.chain import VERSION, Position
from hpp.store.team import FIRST

_MOST_DATA_BYTES = (1 << 20) - 4096
_ENDING = re.compile(rb',"type":"(\w+)","v":\d+,"whole":\w+}\Z')


def encode(
    after: Position,
    time: str,
    actor: Actor,
    item: str,
    event: Event,
    blobs: Blobs,
    own: str = FIRST,
    held: str = "",
) -> bytes:
    """`own` is the name of this clone."""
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
    if own != FIRST:
        fields["clone"] = own
    if held:
        fields["held"] = held
    line = canonical.encode(fields)
    if len(line) > _MOST_DATA_BYTES:
        fields["blob"] = blobs.put(canonical.encode(fields.pop("data")))
        line = canonical.encode(fields)
    return line


def decode(line: bytes, blobs: Blobs, own: str = FIRST) -> Entry:
    """Raises ValueError for a line that is no event."""
    try:
        fields = json.loads(line)
        data = data_in(fields, blobs)
        item, clone, held = fields["item"], fields.get("clone", FIRST), fields.get("held", "")
        named = {type(item), type(clone), type(held)} == {str} and clone.isalnum()
        if not named or not datetime.fromisoformat(fields["time"]).tzinfo:
            raise ValueError("its time, item or clone is malformed")
        return Entry(
            fields["seq"],
            fields["time"],
            canonical.structure(fields["actor"], Actor),
            item,
            canonical.coerce(data, events.type_named(fields["type"])),
            *(("", held) if clone == own else (clone, "")),
        )
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"unknown or missing {error}") from error


def data_in(fields: dict[str, Any], blobs: Blobs) -> Any:
    return json.loads(blobs.get(fields["blob"])) if "blob" in fields else fields["data"]


def may_be(line: bytes, types: Container[str]) -> bool:
    """False only where the line's end, which no earlier key can override, names another type."""
    found = _ENDING.search(line[-120:])
    return not found or found[1].decode() in types


def blob_of(line: bytes) -> str:
    """The blob that holds the event's data, if one does."""
    found = None if b'"data":' in line else re.search(rb',"blob":"([0-9a-f]{64})"', line)
    return found[1].decode() if found else ""
