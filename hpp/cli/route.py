from typing import get_args

from hpp.app.routing import route
from hpp.cli import quantities
from hpp.cli.asking import add_need
from hpp.cli.parsing import Arguments, Parser, project_if
from hpp.cli.replies import Reply, lines
from hpp.protocol.agents import Role
from hpp.protocol.routing import LEVELS
from hpp.protocol.work import TIERS


def define_route(parser: Parser) -> None:
    parser.runs(_route, 'hpp route "Migrate the orders table" --risk high')
    parser.add_argument("task", nargs="?", default="", metavar="TASK", help="in words")
    parser.add_argument("--role", type=str.lower, choices=get_args(Role), default="")
    add_need(parser)
    parser.add_argument("--complexity", type=str.lower, choices=LEVELS, default=LEVELS[0])
    parser.add_argument("--context", type=quantities.count, default=0, metavar="N")
    parser.add_argument("--policy", type=str.lower, choices=TIERS, help="the lowest tier to use")
    meaning = "pick from another family; may be repeated"
    parser.add_argument("--maker-family", action="append", default=[], metavar="NAME", help=meaning)
    for flag, meaning in {
        "--request": "stage, risk, complexity and context",
        "--providers": "choose among these, not the declared agents",
        "--deliberation": "a council's result or a decision, which may raise the risk",
    }.items():
        parser.add_argument(flag, default="", metavar="FILE", help=meaning)


def _route(given: Arguments) -> Reply:
    names = ("role", "capabilities", "risk", "complexity", "context", "policy", "request")
    options = {name: getattr(given, name) for name in (*names, "providers")}
    with project_if(not given.providers) as project:
        found = route(
            project, given.task, other_than=given.maker_family, advice=given.deliberation, **options
        )
    above = f", above the {found['requested_tier']} that was called for" * found["fallback"]
    headline = f"{found['agent']} ({found['selection']['tier']}{above})"
    return Reply(found, lines(headline, *(f"  {each}" for each in found["rationale"])))
