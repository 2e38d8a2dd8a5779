"""Lists of lanes and of monitors, to be mapped in place of the log's."""

from typing import NamedTuple

from hpp.errors import Refusal
from hpp.formats import fields
from hpp.formats.table import Table
from hpp.protocol import scope

_LANE_KEYS = ("id", "territory", "exclusive", "heartbeat_at", "status")
_REMARKS = ("target", "type", "cadence", "severity", "cost", "consumer_gate")
_MONITOR_KEYS = ("id", "freshness", "last_signal", *_REMARKS)
_ENDED = ("closed", "dead", "done", "released", "finished", "cancelled", "inactive")


class LaneRow(NamedTuple):
    id: str
    territory: tuple[str, ...]
    exclusive: bool
    heartbeat_at: float | None
    ended: bool


class Monitor(NamedTuple):
    id: str
    freshness: float
    last_signal: float | None
    # What is shown and not judged.
    remarks: dict[str, str]


def lanes(path: str) -> list[LaneRow]:
    return [_lane(row) for row in fields.rows(path, "lanes", _LANE_KEYS)]


def _lane(row: Table) -> LaneRow:
    globs = row.texts("territory")
    try:
        territory = tuple(dict.fromkeys(map(scope.normal, globs)))
    except Refusal as refusal:
        raise row.error("territory", str(refusal)) from refusal
    return LaneRow(
        row.text("id"),
        territory,
        row.flag("exclusive") or not fields.given(row, "exclusive"),
        fields.time(row, "heartbeat_at"),
        row.text("status", "").casefold() in _ENDED,
    )


def monitors(path: str) -> list[Monitor]:
    return [_monitor(row) for row in fields.rows(path, "monitors", _MONITOR_KEYS)]


def _monitor(row: Table) -> Monitor:
    if (freshness := fields.amount(row, "freshness")) is None:
        raise row.error("freshness", "give the seconds for which a signal stays fresh")
    remarks = {key: str(row.raw(key)).strip() for key in _REMARKS if fields.given(row, key)}
    return Monitor(row.text("id"), freshness, fields.time(row, "last_signal"), remarks)
