from hpp import text
from hpp.app import evidence
from hpp.app.project import Project
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines
from hpp.cli.terminal import live_output


def define_evidence(parser: Parser) -> None:
    parser.command("run", "Run the checks on an item", _run, "hpp evidence run cart").item().lane()
    parser.command("show", "Show a run and its output", _show, "hpp evidence show cart").item()
    summary = "Check that the evidence still holds, without running anything"
    parser.command("verify", summary, _verify, "hpp evidence verify cart").item()


def _run(given: Arguments) -> Reply:
    with Project() as project:
        live = live_output(given.json)
        return ran(evidence.run_evidence(project, given.item, lane=given.lane, live=live))


def ran(result: evidence.Ran, first: str | None = None) -> Reply:
    notes = (f"note: {note}" for note in result["notes"])
    summary = lines(first, *views.item_lines(result), *notes, f"next: {result['next']}")
    return Reply(
        result,
        f"\n{views.checks(result['checks'])}\n\n{summary}",
        0 if result["passed"] else FAILED,
    )


def _show(given: Arguments) -> Reply:
    with Project() as project:
        shown = evidence.show_evidence(project, given.item)
    outputs = [
        f"{lines('$ ' + ' '.join(check['command']))}\n{text.block(check['output'])}"
        for check in shown["checks"]
    ]
    which = "the present bytes" if shown["current"] else "bytes that have changed since"
    ending = f"run at {shown['time']} on tree {shown['tree'][:12]}, {which}"
    return Reply(shown, "\n".join([*outputs, views.checks(shown["checks"]), ending]))


def _verify(given: Arguments) -> Reply:
    with Project() as project:
        result = evidence.verify_evidence(project, given.item)
    return Reply(result, f"the evidence of {result['id']} holds for tree {result['tree'][:12]}")
