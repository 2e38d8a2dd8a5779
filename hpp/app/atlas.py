"""The work graph by wave, for a process that asks again and again."""

import threading
from collections.abc import Iterable
from typing import TypedDict

from hpp.app.journal import list_events
from hpp.app.progress import ItemStatus
from hpp.app.project import Project
from hpp.protocol import graph
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import config_in
from hpp.protocol.records import Item
from hpp.protocol.standing import standing_of
from hpp.store.chain import Position

# Past this many new events, reading every item again is no slower than reading the events.
_MOST_CAUGHT_UP = 2000


class Node(TypedDict):
    id: str
    title: str
    # A state or, for an item that was ended, how.
    state: str
    ended: bool
    depends_on: list[str]
    # Of an item under way.
    status: ItemStatus | None


class Wave(TypedDict):
    # From 1. Ended items belong to no wave, and come last under 0.
    index: int
    items: list[Node]


class Atlas:
    """Reads only the items that new events name. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._position = Position()
        self._nodes: dict[str, Node] = {}
        self._waves: list[tuple[int, list[str]]] | None = None

    def waves(
        self, project: Project, under_way: Iterable[ItemStatus], search: str = "", state: str = ""
    ) -> list[Wave]:
        """The waves that have an item in that state with every word in its id or title.

        It looks at no file, so a started item is `active` unless `under_way` says otherwise.
        """
        started = {each["id"]: each for each in under_way}
        with self._lock:
            self._catch_up(project)
            self._waves = waves = self._waves or self._in_waves()
            nodes = dict(self._nodes)
        for name in started.keys() & nodes.keys():
            nodes[name] = {**nodes[name], "state": started[name]["state"], "status": started[name]}
        words = search.casefold().split()

        def wanted(node: Node) -> bool:
            if state and state != ("ended" if node["ended"] else node["state"]):
                return False
            return not words or all(w in f"{node['id']} {node['title']}".casefold() for w in words)

        found = ((index, [nodes[n] for n in names if wanted(nodes[n])]) for index, names in waves)
        return [{"index": index, "items": items} for index, items in found if items]

    def _catch_up(self, project: Project) -> None:
        before = self._position
        with project.log.read() as ledger:
            position = ledger.position
        if position == before:
            return
        few = before.seq and 0 < position.seq - before.seq <= _MOST_CAUGHT_UP
        events = list_events(project, after=before.seq) if few else []
        with project.log.read() as ledger:
            # A repair may have taken events away, and then the chain no longer goes on from ours.
            if events and events[0]["prev_sha256"] == before.sha256:
                named = dict.fromkeys(each["item"] for each in events)
                items = filter(None, [ledger.get(Item, name) for name in named])
            else:
                self._nodes, self._waves, items = {}, None, filter(None, ledger.scan(Item))
            config = config_in(ledger)
            for item in items:
                self._put(item, standing_of(Facts(item, config)).state)
        self._position = position

    def _put(self, item: Item, state: str) -> None:
        needs, ended, old = list(item.spec.depends_on), bool(item.ended), self._nodes.get(item.id)
        if not old or (old["depends_on"], old["ended"]) != (needs, ended):
            self._waves = None
        self._nodes[item.id] = {
            "id": item.id,
            "title": item.spec.title,
            "state": item.ended or state,
            "ended": ended,
            "depends_on": needs,
            "status": None,
        }

    def _in_waves(self) -> list[tuple[int, list[str]]]:
        edges = {name: n["depends_on"] for name, n in self._nodes.items() if not n["ended"]}
        ended = [name for name in self._nodes if name not in edges]
        return [*enumerate(graph.waves(edges), 1), (0, ended)]
