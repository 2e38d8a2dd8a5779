import json

from hpp.app import councils
from hpp.app.project import Project
from hpp.cli import flow
from hpp.cli.flow_replies import council_lines, one_run
from hpp.cli.parsing import Arguments, Parser, pair
from hpp.cli.replies import FAILED, Reply, lines, table, with_next
from hpp.formats import documents

_PROTOCOLS = "council (the default), fan-out, deliberation, debate, pipeline, ensemble or decision"


def define_deliberate(parser: Parser) -> None:
    example = 'hpp deliberate run "Which queue should we use?" --panel architecture-review'
    run = parser.command("run", "Put a question to a council", _run, example)
    run.add_argument("question", metavar="QUESTION")
    run.add_argument("--protocol", default="council", metavar="FLOW", help=_PROTOCOLS)
    meaning = "a position that may be taken; with none, any"
    run.add_argument("--option", action="append", default=[], metavar="TEXT", help=meaning)
    meaning = "a text that the seats are shown and may cite"
    run.add_argument(
        "--evidence", action="append", default=[], type=pair, metavar="ID=FILE", help=meaning
    )
    flow.panel_options(run)
    flow.sitting_options(run)
    parser.command("panels", "List the presets and the roles", _panels, "hpp deliberate panels")
    example = "hpp deliberate tally council-1"
    one_run(parser.command("tally", "Show each round's positions", _tally, example))
    example = "hpp deliberate record council-1 > ../record.json"
    one_run(parser.command("record", "Print the sealed result", _record, example))
    example = "hpp deliberate verify ../record.json"
    verify = parser.command("verify", "Derive a result again from the log", _verify, example)
    verify.add_argument("record", nargs="?", metavar="FILE|RUN")
    example = "hpp deliberate plan council-1"
    plan = one_run(parser.command("plan", "Write the agreed plan for `hpp run`", _plan, example))
    plan.flag("--despite-split", "as a person, back the judge against grounded dissent")


def _run(given: Arguments) -> Reply:
    evidence = {name: documents.read_text(path) for name, path in given.evidence}
    inputs = {"question": given.question.strip(), "options": given.option, "evidence": evidence}
    return flow.start(given, given.protocol, {name: v for name, v in inputs.items() if v})


def _panels(given: Arguments) -> Reply:
    found = councils.list_panels()
    panels = table(("PANEL", "SEATS"), ((k, ", ".join(v)) for k, v in found["panels"].items()))
    return Reply(found, f"{panels}\n\n{table(('ROLE', 'BRIEF'), found['roles'].items())}")


def _tally(given: Arguments) -> Reply:
    with Project() as project:
        result = councils.council_record(project, given.name)
    rows = [
        (vote["round"], vote["seat"], vote["model"], len(vote["sources"]), vote["position"])
        for votes in result["rounds"]
        for vote in votes
    ]
    shown = table(("ROUND", "SEAT", "MODEL", "SOURCES", "POSITION"), rows)
    ending = lines(*council_lines(result)) or "there is no choice yet"
    return Reply(result, f"{shown}\n\n{ending}", 0 if result["choice"] else FAILED)


def _record(given: Arguments) -> Reply:
    with Project() as project:
        result = councils.council_record(project, given.name)
    return Reply(result, json.dumps(result, indent=2), 0 if result["choice"] else FAILED)


def _verify(given: Arguments) -> Reply:
    with Project() as project:
        found = councils.verify_record(project, given.record)
    return Reply(found, lines(f"valid: the log gives {found['run']} the seal {found['seal']}"))


def _plan(given: Arguments) -> Reply:
    with Project() as project:
        plan = councils.agreed_plan(project, given.name, despite_split=given.despite_split)
    return with_next(plan, *(f"{item['id']}: {item['title']}" for item in plan["work"]))
