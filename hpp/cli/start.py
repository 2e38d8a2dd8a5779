from hpp.app.project import Project
from hpp.app.starting import Started, start
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, with_next
from hpp.cli.terminal import live_output


def define_start(parser: Parser) -> None:
    parser.runs(_start, "hpp start cart --model claude-opus-4-1 --worktree").item().lane(model=True)
    parser.flag("--next", "claim the next item that is ready and free")
    parser.flag("--worktree", "work in a new worktree, on a new branch")
    parser.add_argument("--base", metavar="REV", help="count the change from this commit")


def _start(given: Arguments) -> Reply:
    if given.next and given.item:
        given.parser.error("give an id or --next, not both")
    with Project() as project:
        item = start(
            project,
            given.item,
            model=given.model,
            lane=given.lane,
            worktree=given.worktree,
            base=given.base,
            live=live_output(given.json),
        )
    return started(item)


def started(item: Started, note: str = "") -> Reply:
    undeclared = "No model was named, so only a person can check this. To name it, start again"
    return with_next(
        item,
        f"{item['id']} is {item['state']} in the lane {item['lane']}, at {item['worktree']}",
        item["taken_from"] and f"taken over from {item['taken_from']}, with its work",
        None if item["model"] else f"{undeclared} with --model MODEL.",
        item["setup_failed"] and f"The worktree is not ready: {item['setup_failed']}",
        note,
        code=FAILED if item["setup_failed"] else 0,
    )
