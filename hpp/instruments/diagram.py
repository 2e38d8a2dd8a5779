"""Nodes and edges, as JSON values and as a Mermaid flowchart."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from hpp import text

# Past these, Mermaid's default settings draw nothing at all.
_MOST_EDGES = 500
_MOST_CHARACTERS = 49_000
_LONGEST_LABEL = 100
_ROWS_A_PIECE = 1000
# Even inside quotes, Mermaid takes these for a statement, a Markdown list or a link.
_STILL_ACTIVE = r"(?<=direction)\s|^-|(?<=\d)\.(?=\s|$)|(?<=www)\."


class _Tone(NamedTuple):
    style: str
    states: str


_TONES = {
    "good": _Tone("stroke:#2da44e", "alive healthy pass passed signed verified merged included"),
    "doubt": _Tone("stroke:#bf8700,stroke-dasharray:4", "stale suspect skew unknown omitted"),
    "bad": _Tone("stroke:#cf222e", "dead fail failed collision needs-fix"),
}
_TONE_OF = {state: name for name, tone in _TONES.items() for state in tone.states.split()}


class Node(TypedDict):
    id: str
    kind: str
    label: str
    state: NotRequired[str]


Edge = TypedDict("Edge", {"from": str, "to": str, "label": str})


class Graph(TypedDict):
    view: str
    nodes: list[Node]
    edges: list[Edge]


class Drawing:
    """Keeps the order in which things were added, and the first of any two that are the same."""

    def __init__(self, view: str) -> None:
        self._view = view
        self._nodes: dict[str, Node] = {}
        self._edges: dict[tuple[str, str, str], None] = {}

    def node(self, kind: str, name: str, label: str = "", state: str = "") -> str:
        """Returns the node's id."""
        node: Node = {"id": f"{kind}:{name}", "kind": kind, "label": label or name}
        if state:
            node["state"] = state
        return self._nodes.setdefault(node["id"], node)["id"]

    def has(self, kind: str, name: str) -> bool:
        return f"{kind}:{name}" in self._nodes

    def edge(self, source: str, target: str, label: str = "") -> None:
        self._edges[source, target, label] = None

    def graph(self) -> Graph:
        edges: list[Edge] = [{"from": a, "to": b, "label": label} for a, b, label in self._edges]
        return {"view": self._view, "nodes": list(self._nodes.values()), "edges": edges}


def indented(graph: Graph) -> Iterator[str]:
    """`json.dumps(graph, indent=2)` in pieces. Asked to indent, json does without its C encoder.

    Nodes and edges are flat, and no string holds a raw newline, so separators can do the indenting.
    """
    long: dict[str, Sequence[object]] = {"nodes": graph["nodes"], "edges": graph["edges"]}
    frame = json.dumps(graph | {name: [0] for name, rows in long.items() if rows}, indent=2)
    for rows in filter(None, long.values()):
        before, _, frame = frame.partition("\n    0")
        yield before
        for at in range(0, len(rows), _ROWS_A_PIECE):
            flat = json.dumps(rows[at : at + _ROWS_A_PIECE], separators=(",\n      ", ": "))
            inner = flat[2:-2].replace("},\n      {", "\n    },\n    {\n      ")
            yield f"{',' * bool(at)}\n    {{\n      {inner}\n    }}"
    yield frame


def mermaid(graph: Graph) -> str:
    """As many of the first nodes as Mermaid can draw, and a note of how many are left out."""
    # Nodes are numbered, because an id such as `end` is a keyword to Mermaid.
    first = graph["nodes"][: _MOST_CHARACTERS // len('n1["x"]')]
    number = {node["id"]: place for place, node in enumerate(first, 1)}
    arriving: dict[int, list[Edge]] = {}
    for edge in (e for e in graph["edges"] if e["from"] in number and e["to"] in number):
        arriving.setdefault(max(number[edge["from"]], number[edge["to"]]), []).append(edge)
    rows = ["flowchart LR"]
    edges = size = 0
    for place, node in enumerate(first, 1):
        links = [_link(number, edge) for edge in arriving.get(place, ())]
        added = [_box(place, node), *links]
        edges, size = edges + len(links), size + sum(len(row.encode()) + 3 for row in added)
        if edges > _MOST_EDGES or size > _MOST_CHARACTERS:
            left_out = len(graph["nodes"]) - place + 1
            rows.append(f'more["and {left_out} more, which the JSON has"]')
            break
        rows += added
    used = {row.rpartition(":::")[2] for row in rows}
    rows += [f"classDef {name} {tone.style}" for name, tone in _TONES.items() if name in used]
    return "\n  ".join(rows)


def _box(place: int, node: Node) -> str:
    state = node.get("state", "")
    label = _inert(node["label"]) + (f" ({_inert(state)})" if state else "")
    shape = '(["{}"])' if node["kind"] in ("state", "lane", "agent", "approver") else '["{}"]'
    tone = f":::{_TONE_OF[state]}" if state in _TONE_OF else ""
    return f"n{place}{shape.format(label)}{tone}"


def _link(number: dict[str, int], edge: Edge) -> str:
    label = f'|"{_inert(edge["label"])}"|' if edge["label"] else ""
    return f"n{number[edge['from']]} -->{label} n{number[edge['to']]}"


def _inert(label: str) -> str:
    if len(label := label.strip()) > _LONGEST_LABEL:
        label = f"{label[: _LONGEST_LABEL - 3]}..."
    return re.sub(_STILL_ACTIVE, lambda found: f"#{ord(found[0])};", text.mermaid(label)) or "#32;"
