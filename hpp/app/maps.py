"""Maps of the log. Given `now`, the same log and files give the same map."""

from hpp.app import drawings, file_maps, liveness
from hpp.app.assessor import Assessor
from hpp.app.collisions import clashes, reserved
from hpp.app.file_maps import LaneMap, MonitorMap
from hpp.app.project import Project
from hpp.formats.map_files import LaneRow, Monitor
from hpp.instruments.diagram import Drawing, Graph
from hpp.protocol import leases
from hpp.protocol.ledger import config_in
from hpp.protocol.records import STARTED, Item, Lane


def graph(
    project: Project,
    view: str = "operational",
    *,
    item: str | None = None,
    now: float | None = None,
) -> Graph:
    """`now`, in seconds since the epoch, fixes the clock that liveness is judged by."""
    drawing = Drawing(file_maps.known_view(view))
    with project.log.read() as ledger:
        drawings.VIEWS[view](drawings.Scene(drawing, Assessor(project), ledger, item, now))
    return drawing.graph()


def map_lanes(
    project: Project,
    *,
    now: float | None = None,
    suspect_after: float | None = None,
    dead_after: float | None = None,
) -> LaneMap:
    assessor = Assessor(project)
    with project.log.read() as ledger:
        limits = file_maps.lease_limits(config_in(ledger).lanes, suspect_after, dead_after)
        started = [assessor.standing(ledger, item) for item in ledger.scan(Item, STARTED)]
        lanes = list(ledger.scan(Lane, ""))
    rows, states = [], {}
    for lane in lanes:
        held = [each.facts.item for each in started if _holder(each.facts.item) == lane.key]
        globs = tuple(glob for item in held for glob in reserved(item))
        rows.append(
            LaneRow(lane.key, globs, True, liveness.last_seen(project, lane), lane.released)
        )
        busy = now is None and any(map(assessor.running, held))
        states[lane.key] = "alive" if busy else file_maps.liveness_of(rows[-1], now, limits)
    live = [
        each for each in started if file_maps.claims(states.get(_holder(each.facts.item), "dead"))
    ]
    return file_maps.lane_map(rows, states, list(clashes(live)))


def _holder(item: Item) -> str:
    return item.holder.lane if item.holder else ""


def map_monitors(
    project: Project, *, now: float | None = None, skew_tolerance: float = leases.SKEW_TOLERANCE
) -> MonitorMap:
    """Each lane's heartbeat is a monitor. Nothing is probed."""
    with project.log.read() as ledger:
        freshness = config_in(ledger).lanes.suspect_after
        watched = [
            Monitor(
                f"lane/{lane.key}",
                freshness,
                liveness.last_seen(project, lane),
                {"target": lane.key, "type": "heartbeat", "consumer_gate": "scope"},
            )
            for lane in ledger.scan(Lane, "")
            if not lane.released
        ]
    return file_maps.monitor_map(watched, now, skew_tolerance)
