from hpp import text
from hpp.app.visits import manifest
from hpp.cli import quick
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply


def define_hook(parser: Parser) -> None:
    parser.runs(_hook, "hpp hook claude-code < payload.json")
    parser.add_argument("host", choices=list(manifest("hosts")), help="its payload comes on stdin")
    parser.add_argument("--only", metavar="DUTY,...", help=f"of {', '.join(manifest('duties'))}")


def _hook(given: Arguments) -> Reply:
    known = tuple(manifest("duties"))
    duties = given.only.split(",") if given.only else known
    for duty in duties:
        if duty not in known:
            given.parser.error(f"there is no duty {duty!r}{text.suggestion(duty, known)}")
    # A host reads stdout as one answer, so not even --json may add to it.
    raise SystemExit(quick.run_hook(given.host, duties))
