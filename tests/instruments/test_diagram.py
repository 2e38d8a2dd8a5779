import json
import re
import subprocess

import pytest

from hpp import text
from hpp.instruments.diagram import Drawing, indented, mermaid

HOSTILE = [
    'x"] --> evil["y',
    "<script>alert(1)</script> <img src=x onerror=alert(1)>",
    "a\nclick n1 call alert()",
    "set direction TB now",
    "%%{init: {'theme': 'dark'}}%%",
    "`**bold**` $$x^2$$ fa:fa-car",
    "#35; &amp; style a fill:#f00;",
    "end",
    "- list",
    "1. list at www.example.com",
    "\x1b[2J\u202e|pipe| \\",
    "購物車 é 🛒",
]


def chain(labels):
    drawing, last = Drawing("test"), None
    for number, label in enumerate(labels):
        node = drawing.node("item", str(number), label, "stale")
        if last:
            drawing.edge(last, node, label)
        last = node
    return drawing.graph()


def test_hostile_labels_add_no_statement():
    rows = mermaid(chain(HOSTILE)).split("\n")[1:-1]
    label = r'"(?:[\w ,./()-]|#\d+;)+"'
    assert len(rows) == 2 * len(HOSTILE) - 1
    assert all(re.fullmatch(rf"  n\d+(\[{label}\]:::doubt| -->\|{label}\| n\d+)", r) for r in rows)


@pytest.mark.parametrize("count", [0, 1, 1000, 2001])
def test_the_json_in_pieces_is_that_of_json_dumps(count):
    odd = ["},\n      {", "\n    0", 'é\udc80"\\']
    graph = chain([odd[number % 3] for number in range(count)]) | {"more": [0, {"a": []}]}
    assert "".join(indented(graph)) == json.dumps(graph, indent=2)


def test_the_smallest_nodes_are_cut_and_counted_too():
    drawing = Drawing("test")
    for number in range(8000):
        drawing.node("path", str(number), "x")
    *rows, note = mermaid(drawing.graph()).splitlines()[1:]
    assert f"and {8000 - len(rows)} more" in note


def test_a_graph_too_large_for_mermaid_is_cut_and_says_so():
    assert "more" not in mermaid(chain(["x"] * 501))
    assert "and 99 more" in mermaid(chain(["x"] * 600))
    assert len(mermaid(chain(["?" * 200] * 100))) < 50_000


PARSE = """
import fs from "node:fs";
import { JSDOM } from "jsdom";
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const mermaid = (await import("mermaid")).default;
const decode = (text) => text.replace(/\\uFB02\\u00B0\\u00B0(\\d+)\\u00B6\\u00DF/g,
  (_, code) => String.fromCodePoint(code));
const found = [];
for (const source of JSON.parse(fs.readFileSync(0, "utf8"))) {
  await mermaid.parse(source);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(source);
  found.push({
    nodes: [...db.getVertices().values()].map((each) => decode(each.text)),
    edges: db.getEdges().map((each) => decode(each.text)),
  });
}
console.log(JSON.stringify(found));
"""


@pytest.mark.slow
def test_the_real_parser_reads_every_map_as_its_json_says(shop, tmp_path, outer_environment):
    def run(*argv, **more):
        options = {"cwd": tmp_path, "env": outer_environment, "text": True, **more}
        return subprocess.check_output(argv, **options)

    run("npm", "install", "--silent", "--ignore-scripts", "--prefix", ".", "mermaid@11", "jsdom@24")
    for number, title in enumerate(HOSTILE):
        shop.ok("work", "add", f"t{number}", f"--title={title}", "--scope", f"end/{number}")
    shop.start("end", lane="subgraph")
    shop.write('shop/"] --> direction LR.py', "x = 1\n")
    shop.advance("approved", "end")
    views = "operational", "capability", "agent", "evidence", "code"
    commands = [("graph", "--view", view) for view in views]
    commands += [("map", name) for name in ("lane", "monitor", "agent", "context")]
    graphs = [*(shop.ok(*each) for each in commands), chain(HOSTILE)]
    sources = [shop.hpp(*each, "--format", "mermaid").out for each in commands]
    sources += [mermaid(chain(HOSTILE)), mermaid(chain(["x"] * 600))]
    (tmp_path / "parse.mjs").write_text(PARSE)
    *parsed, cut = json.loads(run("node", "parse.mjs", input=json.dumps(sources)))
    for graph, found in zip(graphs, parsed, strict=True):
        assert found["nodes"] == [
            text.line(node["label"]) + (f" ({node['state']})" if "state" in node else "")
            for node in graph["nodes"]
        ]
        assert sorted(found["edges"]) == sorted(text.line(e["label"]) for e in graph["edges"])
    assert len(cut["edges"]) == 500
