"""The commands of `hpp flow` for answers that hpp does not get itself."""

from typing import TYPE_CHECKING

from hpp import text
from hpp.app.project import Project
from hpp.cli.flow_replies import one_run, rested
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, with_next
from hpp.formats import documents

if TYPE_CHECKING:
    from hpp.app.flow_kits import Kit

_KIT = "a kit's folder, or its run"


def define(parser: Parser) -> None:
    example = "hpp flow inject triparty-1 review-b ../review.md --model gemini-2.5-pro"
    inject = parser.command("inject", "Give a step an answer from a file", _inject, example).lane()
    inject.add_argument("name", metavar="RUN")
    _answer_options(inject)
    inject.add_argument("path", metavar="FILE", help="- for stdin")
    inject.add_argument("--source", default="", metavar="TEXT", help="where you got it")
    example = "hpp flow kit claw-1 --output ../kit"
    kit = one_run(parser.command("kit", "Write the open prompts to a folder", _kit, example)).lane()
    kit.add_argument("--output", metavar="FOLDER", help="by default in hpp's store")
    kit.flag("--take-over", "become the run's one writer in another lane's place")
    example = "hpp flow fill ../kit transcript ../chat.txt"
    fill = parser.command("fill", "Put an answer in a kit", _fill, example)
    fill.add_argument("kit", metavar="KIT", help=_KIT)
    _answer_options(fill)
    fill.add_argument("path", nargs="?", metavar="FILE", help="- for stdin")
    fill.add_argument("--text", help="in place of a file")
    back = parser.command("import", "Take in a kit's answers", _import, "hpp flow import ../kit")
    back.add_argument("kit", metavar="KIT", help=_KIT)
    back.lane().flag("--check", "only validate them, and show what would come of it")
    example = 'hpp flow block claw-1 --reason "no access to the chat"'
    block = one_run(parser.command("block", "Say why a run cannot go on", _block, example)).lane()
    block.add_argument("--reason", required=True, metavar="TEXT")
    unblock = parser.command("unblock", "Say that it can again", _block, "hpp flow unblock claw-1")
    one_run(unblock).lane().set_defaults(reason=None)


def _answer_options(parser: Parser) -> None:
    parser.add_argument("key", metavar="STEP", help="as `hpp flow status` names it")
    parser.add_argument("--model", default="", help="the model that answered")
    meaning = "for an answer that gives its verdict in words"
    parser.add_argument("--verdict", type=str.lower, choices=("pass", "fail"), help=meaning)


def _inject(given: Arguments) -> Reply:
    from hpp.app import flow_injections

    told = {name: getattr(given, name) or "" for name in ("model", "source", "verdict", "lane")}
    with Project() as project:
        return rested(flow_injections.inject(project, given.name, given.key, given.path, **told))


def _kit(given: Arguments) -> Reply:
    from hpp.app import flow_kits

    with Project() as project:
        kit = flow_kits.make_kit(
            project, given.name, given.output, lane=given.lane, take_over=given.take_over
        )
    return _shown(kit)


def _fill(given: Arguments) -> Reply:
    from hpp.app import flow_kits

    if (given.path is None) == (given.text is None):
        given.parser.error("give a FILE or --text")
    answer = documents.read_text(given.path) if given.text is None else given.text
    with Project() as project:
        kit = flow_kits.fill_kit(
            project, given.kit, given.key, answer, model=given.model, verdict=given.verdict or ""
        )
    return _shown(kit)


def _shown(kit: "Kit") -> Reply:
    unfilled = text.listed(kit["unfilled"]) or "nothing"
    return with_next(kit, f"the kit of {kit['run']} is in {kit['folder']}", f"to fill: {unfilled}")


def _import(given: Arguments) -> Reply:
    from hpp.app import flow_kits

    with Project() as project:
        return rested(flow_kits.import_kit(project, given.kit, lane=given.lane, check=given.check))


def _block(given: Arguments) -> Reply:
    from hpp.app import flow_injections

    if given.reason is not None and not given.reason.strip():
        given.parser.error("--reason is empty")
    with Project() as project:
        return rested(flow_injections.block(project, given.name, given.reason or "", given.lane))
