import os
import signal
import sys

from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply
from hpp.extras import require_extra


def define_mcp(parser: Parser) -> None:
    serve = parser.command("serve", "Speak MCP on stdin and stdout", _serve, "hpp mcp serve")
    meaning = "the repository, for a client that starts its servers elsewhere"
    serve.add_argument("--target", default=".", metavar="DIR", help=meaning)


def _serve(given: Arguments) -> Reply:
    require_extra("hpp mcp serve", "mcp", "mcp")
    from hpp.mcp.server import serve

    if not os.path.isdir(given.target):
        given.parser.error(f"{given.target} is not a folder")
    os.chdir(given.target)
    # A thread waits on stdin, so an orderly stop would wait for a line. Supervisors end the checks.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(os.getcwd())
    sys.exit(0)
