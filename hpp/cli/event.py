from hpp.app import journal
from hpp.app.project import Project
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import Reply, lines, with_next
from hpp.formats import documents


def define_event(parser: Parser) -> None:
    listing = parser.command("list", "List events, oldest first", _list, "hpp event list --last 20")
    listing.add_argument("item", nargs="?", metavar="ID", help="only this item's")
    listing.add_argument("--after", type=positive, default=0, metavar="SEQ")
    listing.add_argument("--last", type=positive, metavar="N")

    parser.command("verify", "Check the hash chain", _verify, "hpp event verify")
    summary = "Cut a damaged log back, keeping every byte that is removed"
    parser.command("repair", summary, _repair, "hpp event repair")

    append = parser.command("append", "Add a note", _append, 'hpp event append "Tried the v2 API"')
    append.lane().add_argument("text", nargs="?", default="", metavar="TEXT")
    append.add_argument("--item", metavar="ID", help="the item that it is about")
    append.add_argument("--data", metavar="JSON", help="an object to keep with it; - for stdin")
    append.add_argument("--type", default="note", help="only `note` can be appended")


def _list(given: Arguments) -> Reply:
    with Project() as project:
        events = journal.list_events(project, given.item, after=given.after, last=given.last)
    return Reply({"events": events}, lambda: views.events(events))


def _verify(_: Arguments) -> Reply:
    with Project() as project:
        chain = journal.verify_log(project)
    torn = (
        f"{chain['torn_bytes']} bytes of a cut-short write follow; the next write sets them aside"
    )
    whole = f"{chain['status']}: {chain['events']} events, head {chain['head_sha256']}"
    return Reply(chain, lines(whole, torn if chain["torn_bytes"] else None))


def _repair(_: Arguments) -> Reply:
    with Project() as project:
        result = journal.repair_log(project)
    kept = f"{result['removed_bytes']} bytes were removed, and are kept in {result['kept_in']}"
    return with_next(result, result["reason"], kept if result["repaired"] else "nothing to repair")


def _append(given: Arguments) -> Reply:
    written = documents.read_text("-") if given.data == "-" else given.data
    data = documents.parse(written, "json", "--data") if written else {}
    if not isinstance(data, dict):
        given.parser.error("--data must be a JSON object")
    if given.type == "note" and not given.text and given.data is None:
        given.parser.error("give the note's text, or --data")
    with Project() as project:
        added = journal.append_note(
            project, given.text, data=data, item=given.item, kind=given.type, lane=given.lane
        )
    return Reply(added, f"noted as event {added['seq']}")
