from hpp import text
from hpp.app import evidence
from hpp.app.project import Project
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.cli.terminal import live_output

_NO_CONTROL = 2


def define_evidence(parser: Parser) -> None:
    parser.command("run", "Run the checks on an item", _run, "hpp evidence run cart").item().lane()
    parser.command("show", "Show a run and its output", _show, "hpp evidence show cart").item()
    summary = "Check that the evidence still holds, without running anything"
    parser.command("verify", summary, _verify, "hpp evidence verify cart").item()
    summary = "Put faults into a copy of the code, and see whether the checks notice"
    mutate = parser.command("mutate", summary, _mutate, "hpp evidence mutate cart").item().lane()
    mutate.add_argument("--mutants", metavar="FILE", help="try these; counts towards no gate")
    mutate.add_argument(
        "--generate",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE.py",
        help="mutate all of these files; counts towards no gate",
    )


def _run(given: Arguments) -> Reply:
    with Project() as project:
        live = live_output(given.json)
        return ran(evidence.run_evidence(project, given.item, lane=given.lane, live=live))


def ran(result: evidence.Ran, first: str | None = None) -> Reply:
    notes = [f"note: {note}" for note in result["notes"]]
    if result["worktree"] and any(each["code"] == "empty-change" for each in result["unmet"]):
        notes.append(
            f"note: only files in {result['worktree']} count. For work that was committed before"
            f" the start: hpp start {result['id']} --base REV"
        )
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


def _mutate(given: Arguments) -> Reply:
    from hpp.app import mutation

    live, chosen = live_output(given.json), given.mutants is not None or given.generate
    with Project() as project:
        if chosen:
            files = {"mutants": given.mutants, "generate": given.generate}
            result = mutation.try_mutants(project, given.item, live=live, **files)
        else:
            result = mutation.mutate(project, given.item, lane=given.lane, live=live)
    rows = [
        (
            each["fate"],
            f"{each['file']}:{each['line']}" if each["line"] else each["file"],
            each["detail"] or f"{each['find']} -> {each['replace']}",
        )
        for each in result["mutants"]
        if each["fate"] != "killed"
    ]
    ending = lines(
        f"{result['verdict']}: {result['summary']}",
        *(f"note: {note}" for note in result["notes"]),
        "note: mutants of your own choosing count towards no gate" if chosen else None,
        f"next: {result['next']}",
    )
    fine = result["verdict"] == "sensitive" or (result["held"] and result["required"])
    code = 0 if fine else _NO_CONTROL if result["verdict"] == "no-control" else FAILED
    words = f"\n{table(('FATE', 'PLACE', 'MUTANT'), rows)}\n\n{ending}" if rows else ending
    return Reply(result, words, code)
