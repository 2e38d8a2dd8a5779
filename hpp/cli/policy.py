from hpp.app.guarding import check_command
from hpp.cli import quick
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply
from hpp.formats import documents


def define_policy(parser: Parser) -> None:
    summary = "Say ALLOW, MANUAL or BLOCK of a shell command, without running it"
    check = parser.command("check", summary, _check, 'hpp policy check --command "git push -f"')
    check.add_argument("--command", required=True, metavar="TEXT", help="- for stdin")
    meaning = "enforce exits 0, 1 or 2 for the three answers; audit always exits 0"
    check.add_argument("--mode", choices=quick.MODES, default=quick.MODES[0], help=meaning)


def _check(given: Arguments) -> Reply:
    command = documents.read_text("-") if given.command == "-" else given.command
    return Reply(*quick.ruling(check_command(command), given.mode))
