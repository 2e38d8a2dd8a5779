"""Events that hooks wrote in a team, kept on this clone until a write takes them along.

Each has an id, which its line in the log repeats. So one that arrived is never sent again, even if
the process that sent it died before it could tell.
"""

import json
import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from hpp.protocol import canonical
from hpp.store import files, team

if TYPE_CHECKING:
    from hpp.protocol.events import Entry

_URGENT = ("checkpointed", "handed_off")


def entries(store: str) -> list["Entry"]:
    if not (rows := _rows(store)):
        return []
    from hpp.protocol.actors import Actor
    from hpp.protocol.events import Entry, type_named

    return [
        Entry(
            0,
            row["time"],
            canonical.structure(row["actor"], Actor),
            row["item"],
            canonical.structure(row["event"], type_named(row["type"])),
            held=name,
        )
        for name, row in rows.items()
    ]


def keep(store: str, new: list["Entry"]) -> None:
    """Under the log's lock, as is `forget`."""
    added = {os.urandom(8).hex(): canonical.plain(e) | {"type": e.event.TYPE} for e in new}
    if added:
        _save(store, _rows(store) | added)
    # A machine may not outlive its agent's session, so saved work does not wait for its turn.
    if any(each.event.TYPE in _URGENT for each in new):
        team.sync_due(store, 0)


def forget(store: str, names: Collection[str]) -> None:
    if names and (rows := _rows(store)):
        _save(store, {name: row for name, row in rows.items() if name not in names})


def _rows(store: str) -> dict[str, Any]:
    try:
        with open(f"{store}/team/held", "rb") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}


def _save(store: str, rows: dict[str, Any]) -> None:
    files.replace(f"{store}/team/held", json.dumps(rows).encode(), durable=True)
