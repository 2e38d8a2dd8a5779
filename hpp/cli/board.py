import json
import time
from collections.abc import Iterator

from hpp import text
from hpp.app import overview
from hpp.app.overview import Board
from hpp.app.project import Project
from hpp.cli import screen, views
from hpp.cli.parsing import Arguments, Parser, moment
from hpp.cli.replies import Reply, lines, table

_HEADER = "LANE", "MODEL", "FAMILY", "LIVENESS", "ITEM", "STATE", "NOTES"
_CLEAR_SCREEN = "\x1b[H\x1b[J"


def define(parser: Parser) -> None:
    board = parser.command(
        "board", "Show every lane and its items", _board, "hpp lane board --watch"
    )
    board.add_argument("--format", choices=("text", "markdown"), default="text")
    board.add_argument("--markdown", dest="format", action="store_const", const="markdown")
    board.add_argument("--now", type=moment, metavar="TIME", help="judge liveness as of this time")
    board.flag("--watch", "show it again whenever it changes, until Ctrl-C")

    example = "hpp lane queue --lane second --model gpt-5"
    parser.command("queue", "List what this lane may review", _queue, example).lane(model=True)


def _board(given: Arguments) -> Reply:
    render = _markdown if given.format == "markdown" else _text
    with Project() as project:
        if given.watch:
            return _watch(project, given)
        found = overview.board(project, now=given.now)
    return Reply(found, lambda: render(found))


def _watch(project: Project, given: Arguments) -> Reply:
    """With --json, one board a line."""
    render, last = _markdown if given.format == "markdown" else _text, ""
    try:
        while True:
            found = overview.board(project, now=given.now)
            if (shown := render(found)) != last:
                clear = _CLEAR_SCREEN if screen()[0] else "\n" * bool(last)
                print(json.dumps(found) if given.json else clear + shown, flush=True)
                last = shown
            time.sleep(1)
    except KeyboardInterrupt:
        raise SystemExit(0) from None


def _queue(given: Arguments) -> Reply:
    with Project() as project:
        found = overview.queue(project, lane=given.lane, model=given.model)
    rows = [(i["id"], i["lane"], views.state_of(i), i["title"]) for i in found["items"]]
    listed = table(("ITEM", "MAKER", "STATE", "TITLE"), rows) if rows else "nothing to review"
    return Reply(found, f"{listed}\n{lines('next: ' + found['next'])}")


def _rows(board: Board) -> Iterator[list[str]]:
    for lane in board["lanes"]:
        who = [lane["lane"], lane["model"] or "", lane["family"] or "", lane["liveness"]]
        others = lane["unread"] - len(lane["unseen_verdicts"])
        notes = [f"{others} unread"] * (others > 0)
        notes += [f"may review {text.listed(lane['may_review'], 3)}"] * bool(lane["may_review"])
        for item in lane["items"]:
            notes += ["verdict not seen"] * (item["id"] in lane["unseen_verdicts"])
            notes += [f"with {name}" for name in item["under_review"]]
            yield [*who, item["id"], views.state_of(item), "; ".join(notes)]
            notes = []
        if not lane["items"]:
            yield [*who, "", "", "; ".join(notes)]


def _remarks(board: Board) -> Iterator[str]:
    for each in board["collisions"]:
        yield f"warning: {' and '.join(each['lanes'])} both changed {text.listed(each['paths'])}"
    for contest in board["contests"]:
        yield f"contest {contest['name']}: {', '.join(contest['candidates'])} await selection"


def _text(board: Board) -> str:
    shown = table(_HEADER, _rows(board)) if board["lanes"] else "no lanes"
    return "\n".join(filter(None, [shown, lines(*_remarks(board))]))


def _markdown(board: Board) -> str:
    shown = text.markdown_table([name.capitalize() for name in _HEADER], *_rows(board))
    return "\n\n".join([shown, *map(text.markdown, _remarks(board))])
