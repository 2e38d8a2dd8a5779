from hpp.app.approvals import approve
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
