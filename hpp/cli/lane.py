from hpp import text
from hpp.app import checkpoints, contests, landing, lanes, messages
from hpp.app.project import Project
from hpp.cli import board, views
from hpp.cli.evidence import ran
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, with_next
from hpp.cli.start import started
from hpp.cli.terminal import live_output


def define_lane(parser: Parser) -> None:
    board.define(parser)
    _define_work(parser)
    _define_leases(parser)
    _define_messages(parser)
    _define_contests(parser)


def _define_work(parser: Parser) -> None:
    summary = "Save the work in progress, run the checks and offer it for review"
    save = parser.command(
        "checkpoint", summary, _checkpoint, 'hpp lane checkpoint --note "half way"'
    )
    save.item().lane().flag("--no-checks", "only save")
    save.add_argument("--note", default="", metavar="TEXT")

    summary = "Bring a checkpoint's files back, after saving the present ones"
    restore = parser.command("restore", summary, _restore, "hpp lane restore cart").item().lane()
    restore.add_argument("--from", dest="source", metavar="COMMIT", help="by default the last one")

    summary = "Land a verified item on the target branch"
    merge = parser.command("merge", summary, _merge, "hpp lane merge cart").item()
    merge.flag("--all", "verify every approved item, and land every verified one")

    summary = "Carry a verified item that cannot land on as a new item"
    redo = parser.command("redo", summary, _redo, "hpp lane redo cart").lane(model=True)
    redo.add_argument("item", metavar="ID")


def _define_leases(parser: Parser) -> None:
    summary = "Remove the worktrees of a lane whose work has landed"
    close = parser.command("close", summary, _close, "hpp lane close first")
    close.flag("--shelve", "keep unlanded work as a branch and a checkpoint")
    close.add_argument("name", metavar="NAME")

    summary = "End a lane's lease now, so that another can take over"
    release = parser.command("release", summary, _release, "hpp lane release first")
    release.add_argument("name", nargs="?", default="", metavar="NAME")

    parser.command("heartbeat", "Renew a lane's lease", _heartbeat, "hpp lane heartbeat").lane()


def _define_messages(parser: Parser) -> None:
    example = 'hpp lane send second "I am renaming Cart"'
    send = parser.command("send", "Send a message to a lane", _send, example).lane()
    send.add_argument("to", metavar="LANE")
    send.add_argument("text", metavar="TEXT")
    send.add_argument("--item", metavar="ID", help="the item that it is about")

    inbox = parser.command(
        "inbox", "Read new messages and verdicts", _inbox, "hpp lane inbox"
    ).lane()
    inbox.flag("--all", "those already read too").flag("--peek", "leave them unread")


def _define_contests(parser: Parser) -> None:
    example = "hpp lane compete cart cart-a cart-b"
    compete = parser.command("compete", "Make items rivals, of which one wins", _compete, example)
    compete.add_argument("name", metavar="NAME")
    compete.add_argument("items", nargs="+", metavar="ID")

    example = "hpp lane select cart-a --lane judge --model gemini-2.5-pro"
    select = parser.command("select", "Pick the winner", _select, example).lane(model=True)
    example = "hpp lane withdraw cart-b"
    withdraw = parser.command("withdraw", "Take a candidate out", _withdraw, example).lane()
    for each in (select, withdraw):
        each.add_argument("item", metavar="ID")
        each.add_argument("--reason", default="", metavar="TEXT")


def _checkpoint(given: Arguments) -> Reply:
    with Project() as project:
        if given.no_checks:
            saved = checkpoints.save_checkpoint(
                project, given.item, lane=given.lane, note=given.note
            )
            notes = (f"note: {note}" for note in saved["notes"])
            return with_next(saved, f"saved {saved['id']} as {saved['checkpoint'][:12]}", *notes)
        result = checkpoints.checkpoint(
            project, given.item, lane=given.lane, note=given.note, live=live_output(given.json)
        )
    return ran(result, f"saved as {result['checkpoint'][:12]}")


def _restore(given: Arguments) -> Reply:
    with Project() as project:
        result = checkpoints.restore(project, given.item, source=given.source, lane=given.lane)
    return with_next(
        result,
        f"restored {result['restored'][:12]}: {text.listed(result['paths']) or 'no file differed'}",
        f"what was there is saved as {result['replaced'][:12]}",
    )


def _merge(given: Arguments) -> Reply:
    if given.all and given.item:
        given.parser.error("give an id or --all, not both")
    with Project() as project:
        if given.all:
            stack = landing.merge_all(project, live=live_output(given.json))
            landed = f"landed {text.listed(stack['landed'], 50) or 'nothing'}"
            left = (f"{each['item']} did not land: {each['message']}" for each in stack["unmet"])
            return with_next(stack, landed, *left, code=FAILED if stack["unmet"] else 0)
        item = landing.merge(project, given.item, live=live_output(given.json))
    return with_next(item, *views.item_lines(item))


def _redo(given: Arguments) -> Reply:
    with Project() as project:
        live = live_output(given.json)
        item = landing.redo(project, given.item, model=given.model, lane=given.lane, live=live)
    conflicts = text.listed(item["conflicts"])
    return started(item, conflicts and f"First resolve the conflicts there, in {conflicts}.")


def _close(given: Arguments) -> Reply:
    with Project() as project:
        result = lanes.close_lane(project, given.name, shelve=given.shelve)
    return with_next(
        result,
        f"closed {result['lane']}",
        *(f"  removed {path}" for path in result["removed_worktrees"]),
        *(f"  kept the branch {name}" for name in result["kept_branches"]),
    )


def _release(given: Arguments) -> Reply:
    with Project() as project:
        result = lanes.release_lane(project, given.name)
    return with_next(result, f"the items of {result['lane']} can be taken over")


def _heartbeat(given: Arguments) -> Reply:
    with Project() as project:
        return Reply(lanes.heartbeat(project, given.lane))


def _send(given: Arguments) -> Reply:
    with Project() as project:
        sent = messages.send(project, given.to, given.text, lane=given.lane, item=given.item)
    return Reply(sent, f"sent to {sent['to']}")


def _inbox(given: Arguments) -> Reply:
    with Project() as project:
        inbox = messages.inbox(project, given.lane, every=given.all, peek=given.peek)
    shown = []
    for each in inbox["messages"]:
        about = f" about {each['item']}" if each["item"] else ""
        shown.append(f"{each['time'][:19]}Z from {each['sender'] or 'no lane'}{about}")
        shown += [f"  {line}" for line in each["text"].split("\n")]
    return Reply(inbox, lines(*shown) or f"no messages for {inbox['lane']}")


def _compete(given: Arguments) -> Reply:
    with Project() as project:
        contest = contests.compete(project, given.name, given.items)
    return with_next(contest, f"{', '.join(contest['candidates'])} compete in {contest['name']}")


def _select(given: Arguments) -> Reply:
    with Project() as project:
        contest = contests.select(
            project, given.item, lane=given.lane, model=given.model, reason=given.reason
        )
    return with_next(
        contest, f"{given.item} won {contest['name']}; it still has to pass every gate"
    )


def _withdraw(given: Arguments) -> Reply:
    with Project() as project:
        contest = contests.withdraw(project, given.item, lane=given.lane, reason=given.reason)
    return with_next(contest, f"withdrew {given.item}; left: {', '.join(contest['candidates'])}")
