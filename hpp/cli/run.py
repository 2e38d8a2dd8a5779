from collections import Counter

from hpp.app.checking import AUTO
from hpp.app.project import Project
from hpp.app.running import run
from hpp.cli import live
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.protocol.work import TIERS

_ENDINGS = ("checked", "parked", "stopped")


def define_run(parser: Parser) -> None:
    parser.runs(_run, "hpp run spec.yaml --jobs 3")
    meaning = "a spec file, an item's id or a task in words; by default every open item"
    parser.add_argument("work", nargs="?", metavar="SPEC", help=meaning)
    parser.add_argument("--jobs", type=positive, metavar="N", help="items at once")
    parser.add_argument("--maker", metavar="AGENT", help="in place of the one that routing picks")
    parser.add_argument(
        "--checker", metavar="AGENT", default=AUTO, help="likewise; or council[:PRESET]"
    )
    parser.add_argument("--policy", type=str.lower, choices=TIERS, help="the lowest tier to use")
    parser.add_argument("--rounds", type=positive, metavar="N", help="a maker's turns on one item")
    parser.add_argument("--minutes", type=positive, metavar="N", help="for the whole run")
    parser.add_argument("--tokens", type=positive, metavar="N", help="for the whole run")


def _run(given: Arguments) -> Reply:
    names = ("jobs", "maker", "checker", "policy", "rounds", "minutes", "tokens")
    with Project() as project, live.progress(_ENDINGS) as progress:
        summary = run(
            project, given.work, progress=progress, **{n: getattr(given, n) for n in names}
        )
    items = summary["items"]
    rows = [(each["id"], each["outcome"], each["state"], each["why"]) for each in items]
    counts = [f"{n} {outcome}" for outcome, n in Counter(i["outcome"] for i in items).items()]
    spent = f"; {summary['tokens']:,} tokens" if summary["tokens"] else ""
    ending = lines((", ".join(counts) or "no work is open") + spent, f"next: {summary['next']}")
    shown = f"{table(('ITEM', 'OUTCOME', 'STATE', 'WHY'), rows)}\n\n{ending}" if rows else ending
    return Reply(summary, shown, 0 if summary["complete"] else FAILED)
