"""How the commands of flows and councils name a run, and show one."""

from collections.abc import Iterator, Mapping
from typing import Any

from hpp import text
from hpp.app.flow_views import Run
from hpp.cli.parsing import Parser
from hpp.cli.replies import Reply, lines, table
from hpp.protocol.expressions import as_text

_MOST_ROWS = 60
_MOST_UNMET = 20


def one_run(parser: Parser) -> Parser:
    parser.add_argument("name", nargs="?", metavar="RUN", help="by default the newest")
    return parser


def rested(run: Run, code: int = 0) -> Reply:
    return Reply(run, lambda: f"{_table(run)}\n\n{_summary(run)}", code)


def answered(run: Run) -> Reply:
    turns = (turn for step in run["steps"] for turn in step["turns"] if turn["answer"].strip())
    parts = [
        lines(
            f"== {turn['key']} ({turn['model'] or turn['seat'] or 'no agent'})", turn["provenance"]
        )
        + "".join(f"\n  {line}" for line in text.block(turn["answer"].strip()).splitlines())
        for turn in turns
    ]
    return Reply(run, "\n\n".join([*parts, _summary(run)]))


def council_lines(result: Mapping[str, Any]) -> Iterator[str]:
    if not result["choice"]:
        return
    yield f"choice: {result['choice']} (round {len(result['rounds'])}, {result['stop']})"
    ruling = result["ruling"]["answer"] if result["ruling"] else {}
    for key in ("rationale", "steelman", "would_change_if"):
        yield f"  {key.replace('_', ' ')}: {ruling[key]}" if key in ruling else ""
    for vote in result["dissent"]:
        grounds = f", citing {text.listed(vote['sources'])}" if vote["sources"] else ""
        yield f"dissent: {vote['seat']} ({vote['model']}) backs {vote['position']}{grounds}"
    yield f"absent: {text.listed(result['absent'])}" if result["absent"] else ""
    yield "a grounded split remains: a person should decide" if result["escalate"] else ""
    yield f"seal: {result['seal']}"


def _table(run: Run) -> str:
    rows: list[tuple[str, ...]] = []
    for step in run["steps"]:
        rows += [
            (turn["key"], turn["status"], turn["model"], turn["origin"], turn["verdict"])
            for turn in step["turns"]
        ] or [(step["id"], step["status"], "", "", "")]
    shown = rows if len(rows) <= _MOST_ROWS else [row for row in rows if row[1] != "done"]
    rest = len(rows) - len(shown := shown[:_MOST_ROWS])
    more = f"\nand {rest} more" if rest else ""
    return table(("STEP", "STATUS", "MODEL", "ORIGIN", "VERDICT"), shown) + more


def _summary(run: Run) -> str:
    parts = [f"{run['id']}: {run['phase']}"]
    parts[0] += "" if run["status"] in run["phase"] else f" ({run['status']})"
    if run["council"]:
        parts += council_lines(run["council"])
    else:
        state = {
            name: as_text(value) for name, value in run["state"].items() if value not in (None, "")
        }
        parts += [f"{name} = {' '.join(value.split()):.200}" for name, value in state.items()]
    done = (turn for step in run["steps"] for turn in step["turns"] if turn["status"] == "done")
    parts += [f"note: {turn['why']}" for turn in done if turn["why"]]
    parts += [f"missing: {each}" for each in run["missing"]]
    parts += [f"  {each['message']} [{each['code']}]" for each in run["unmet"][:_MOST_UNMET]]
    for name, gate in run["gates"].items():
        parts.append(f"gate {name}: {'holds' if gate['holds'] else 'does not hold'}")
        own = [each for each in gate["unmet"] if each not in run["unmet"]]
        parts += [f"  {each['message']} [{each['code']}]" for each in own[:_MOST_UNMET]]
    parts.append("the files have changed since this run" if run["stale"] else "")
    return lines(*parts, f"next: {run['next']}")
