from hpp.app.approvals import approve
from hpp.app.closing import verify
from hpp.app.dossier import Dossier
from hpp.app.project import Project
from hpp.cli import terminal, views
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, with_next


def define_approve(parser: Parser) -> None:
    parser.runs(_approve, "hpp approve cart checkout")
    parser.add_argument("items", nargs="*", metavar="ID", help="by default, all that are checked")
    parser.signing()
    parser.flag("--review", "be the checker too: read the diff, and pass it by signing")
    parser.add_argument("--overrule", metavar="REASON", help="sign in spite of a failed review")


def define_verify(parser: Parser) -> None:
    parser.runs(_verify, "hpp verify cart").item()


def _approve(given: Arguments) -> Reply:
    def confirm(shown: list[Dossier]) -> bool:
        words = "\n\n".join(map(views.dossier, shown)) + "\n"
        if given.json:
            terminal.tell(words)
        else:
            print(words, flush=True)
        return given.yes or terminal.agrees(f"Sign {', '.join(each['id'] for each in shown)}?")

    with Project() as project:
        result = approve(
            project,
            given.items,
            key=given.key,
            review=given.review,
            overrule=given.overrule,
            confirm=confirm,
            passphrase=terminal.passphrase,
        )
    states = (line for item in result["items"] for line in views.item_lines(item))
    return with_next(result, f"signed by {result['approver']}", *states)


def _verify(given: Arguments) -> Reply:
    with Project() as project:
        item = verify(project, given.item)
    onwards = (
        f"It is not on the target branch yet. `hpp lane merge {item['id']}` lands it from here;"
        " a pull request needs `hpp attest push`."
    )
    verified = f"{item['id']} is verified as commit {item['commit']}"
    return with_next(item, verified, None if item["merged"] else onwards)
