"""Maps of files, which need no repository. The log's lanes and monitors are drawn the same way."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hpp import text
from hpp.errors import refuse
from hpp.formats import foreign_manifest, map_files
from hpp.formats.map_files import LaneRow, Monitor
from hpp.instruments import foreign_views, monitors, territories
from hpp.instruments.context import Compiled
from hpp.instruments.diagram import Drawing, Graph
from hpp.protocol import leases
from hpp.protocol.config import Lanes
from hpp.protocol.frozen import evolve

if TYPE_CHECKING:
    from hpp.app.collisions import Clash

VIEWS = tuple(foreign_views.VIEWS)

# House Party Protocol's, so that its files are judged as they were.
_FILE_LIMITS = Lanes(suspect_after=300, dead_after=900)


class LaneMap(Graph):
    liveness: dict[str, str]
    collisions: "list[Clash]"


class MonitorMap(Graph):
    monitors: list[dict[str, Any]]


def graph_of_files(view: str, *, manifest: str | None = None, events: str | None = None) -> Graph:
    """Draws House Party Protocol's manifest, its event log, or both."""
    drawing = Drawing(known_view(view))
    if manifest is not None:
        foreign_views.VIEWS[view](drawing, foreign_manifest.load(manifest))
    if events is not None:
        foreign_views.events(drawing, foreign_manifest.event_types(events))
    return drawing.graph()


def known_view(view: str) -> str:
    if view not in VIEWS:
        message = f"there is no view {view!r}{text.suggestion(view, VIEWS)}"
        raise refuse("unknown-view", message, "hpp graph --help")
    return view


def map_lanes_of_file(
    file: str,
    *,
    now: float | None = None,
    suspect_after: float | None = None,
    dead_after: float | None = None,
) -> LaneMap:
    limits = lease_limits(_FILE_LIMITS, suspect_after, dead_after)
    rows = {row.id: row for row in sorted(map_files.lanes(file))}
    states = {name: liveness_of(row, now, limits) for name, row in rows.items()}
    claimed = {name: row.territory for name, row in rows.items() if claims(states[name])}
    found: list[Clash] = [
        {"kind": "reserved", "lanes": list(pair), "items": [], "paths": globs}
        for pair, globs in territories.overlaps(claimed).items()
        if any(rows[name].exclusive for name in pair)
    ]
    return lane_map(list(rows.values()), states, found)


def lease_limits(usual: Lanes, suspect_after: float | None, dead_after: float | None) -> Lanes:
    dead = usual.dead_after if dead_after is None else dead_after
    suspect = min(usual.suspect_after, dead) if suspect_after is None else suspect_after
    if suspect > dead:
        message = f"a lane would be dead after {dead:g} s, before it is suspect at {suspect:g} s"
        raise refuse("usage", message, "hpp map lane --help")
    return evolve(usual, suspect_after=suspect, dead_after=dead)


def liveness_of(lane: LaneRow, now: float | None, limits: Lanes) -> str:
    if lane.ended or lane.heartbeat_at is None:
        return "dead" if lane.ended else "unknown"
    return leases.liveness(lane.heartbeat_at, time.time() if now is None else now, limits)


def claims(state: Any) -> bool:
    """A lane that gives no heartbeat may be at work, so its collisions are shown."""
    return state == "unknown" or leases.holds_lease(state)


def lane_map(rows: list[LaneRow], states: Mapping[str, str], found: "list[Clash]") -> LaneMap:
    drawing = Drawing("lane")
    nodes = {row.id: drawing.node("lane", row.id, state=states[row.id]) for row in rows}
    for clash in found:
        one, other = clash["lanes"]
        drawing.edge(nodes[one], nodes[other], f"collision: {text.listed(clash['paths'], 3)}")
    for row in rows:
        label = ("reserves" if row.exclusive else "shares") if claims(states[row.id]) else "had"
        for glob in row.territory:
            drawing.edge(nodes[row.id], drawing.node("glob", glob), label)
    return {**drawing.graph(), "liveness": dict(states), "collisions": found}


def map_monitors_of_file(
    file: str, *, now: float | None = None, skew_tolerance: float = leases.SKEW_TOLERANCE
) -> MonitorMap:
    return monitor_map(map_files.monitors(file), now, skew_tolerance)


def monitor_map(watched: list[Monitor], now: float | None, skew_tolerance: float) -> MonitorMap:
    drawing, rows, at = Drawing("monitor"), [], time.time() if now is None else now
    for name, freshness, last_signal, remarks in sorted(watched):
        status = monitors.health(last_signal, at, freshness, skew_tolerance)
        signal: dict[str, Any] = {"freshness": freshness, "last_signal": last_signal}
        rows.append({"id": name, "status": status, **signal, **remarks})
        node = drawing.node("monitor", name, state=status)
        if target := remarks.get("target"):
            drawing.edge(drawing.node("target", target), node, remarks.get("type", ""))
        if gate := remarks.get("consumer_gate"):
            drawing.edge(node, drawing.node("gate", gate), "informs")
    return {**drawing.graph(), "monitors": rows}


def map_context(compiled: Compiled) -> Graph:
    """Which blocks of a compiled context got in."""
    drawing = Drawing("context")
    label = f"context: {compiled['used']} of {compiled['budget']} characters"
    whole = drawing.node("context", compiled["sha256"], label)
    blocks = [("included", each) for each in compiled["included"]]
    blocks += [("omitted", each) for each in compiled["omitted"]]
    for state, entry in blocks:
        label = f"{entry['source']}: {entry['chars']} characters"
        node = drawing.node("block", f"{entry['source']}@{entry['sha256']}", label, state)
        if state == "included":
            drawing.edge(node, whole, f"priority {entry['priority']:g}")
    return drawing.graph()
