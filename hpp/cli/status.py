from hpp.app.assessor import Assessor
from hpp.app.progress import ItemStatus, Status, item_status, resume, status
from hpp.app.project import Project
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, lines, table
from hpp.errors import Unmet
from hpp.protocol.manifest import EXIT_CODES, STATES, reaches
from hpp.store import team


def define_status(parser: Parser) -> None:
    parser.runs(_status, "hpp status cart --require checked")
    parser.add_argument("item", nargs="?", metavar="ID", help="show this item alone")
    parser.flag("--all", "list planned and finished items too")
    parser.add_argument(
        "--require", type=str.lower, choices=STATES, metavar="STATE", help="exit 2 below this state"
    )


def define_resume(parser: Parser) -> None:
    parser.runs(_resume, "hpp resume").item()


def _status(arguments: Arguments) -> Reply:
    with Project() as project:
        assessor = Assessor(project, arguments.witness)
        if arguments.item is None and (not arguments.require or arguments.all):
            whole = status(project, every=arguments.all, assessor=assessor)
            items = [each for each in whole["items"] if not each["ended"]]
            reply = Reply(whole, lambda: _overview(whole), witness=assessor.witness)
        else:
            one = item_status(project, arguments.item, assessor=assessor)
            items, reply = [one], Reply(one, _detail(one), witness=assessor.witness)
        _dated(reply, project)
    wanted = arguments.require
    if below := [each for each in items if wanted and not reaches(each["state"], wanted)]:
        unmet = [
            Unmet("below-state", f"{each['id']} is {each['state']}, not {wanted}", each["next"])
            for each in below
        ]
        assert isinstance(reply.data, dict)
        reply.data["unmet"] = [*reply.data.get("unmet", []), *(each._asdict() for each in unmet)]
        reply.code = EXIT_CODES["refused"]
    return reply


def _resume(arguments: Arguments) -> Reply:
    with Project() as project:
        assessor = Assessor(project, arguments.witness)
        found = resume(project, arguments.item, assessor=assessor)
        return _dated(Reply(found, witness=assessor.witness), project)


def _dated(reply: Reply, project: Project) -> Reply:
    """In a team these commands answer from this clone's copy, and say how old that is."""
    if as_of := team.as_of(project.here.store):
        assert isinstance(reply.data, dict)
        reply.data["as_of"] = as_of
        words = reply.words if isinstance(reply.words, str) else reply.words()
        reply.words = f"{team.age_notice(project.here.store)}\n{words}"
    return reply


def _overview(whole: Status) -> str:
    rows = [(i["id"], views.state_of(i), i["lane"], views.why_of(i)) for i in whole["items"]]
    counts = ", ".join(f"{count} {state}" for state, count in whole["counts"].items() if count)
    summary = lines(
        f"{counts or 'no items'}; {whole['events']} events",
        f"ready: {', '.join(whole['ready'])}" if whole["ready"] else None,
        None if rows or whole["ready"] else whole["why"],
        f"next: {whole['next']}",
    )
    return f"{table(('ITEM', 'STATE', 'LANE', 'WHY'), rows)}\n\n{summary}" if rows else summary


def _detail(item: ItemStatus) -> str:
    return lines(
        *views.item_lines(item),
        f"  title: {item['title']}",
        item["lane"] and f"  lane: {item['lane']} ({item['model'] or 'model not declared'})",
        item["worktree"] and f"  worktree: {item['worktree']}",
        *(f"  finding: {views.finding(each)}" for each in item["findings"]),
        f"next: {item['next']}",
    )
