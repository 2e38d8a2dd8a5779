"""The arguments that the commands which ask an agent have in common."""

from hpp.cli.parsing import Arguments, Parser
from hpp.formats import documents
from hpp.protocol.routing import LEVELS


def add_prompt(parser: Parser) -> None:
    parser.add_argument("prompt", nargs="?", metavar="PROMPT", help="- for stdin")
    parser.add_argument("--file", metavar="FILE", help="read the prompt from a file")


def prompt_in(given: Arguments) -> str:
    if (given.prompt is None) == (given.file is None):
        given.parser.error("give a prompt or --file, and not both")
    prompt: str = given.prompt
    return documents.read_text(given.file or "-") if prompt in (None, "-") else prompt


def add_need(parser: Parser) -> None:
    parser.add_argument(
        "--needs",
        dest="capabilities",
        action="append",
        default=[],
        metavar="CAPABILITY",
        help="what the agent must have; may be repeated",
    )
    parser.add_argument("--risk", type=str.lower, choices=LEVELS, default=LEVELS[0])
