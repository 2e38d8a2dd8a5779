import sys

from hpp.app import file_maps
from hpp.cli import quantities, screen
from hpp.cli.parsing import Arguments, Parser, moment, opened
from hpp.cli.replies import Reply
from hpp.instruments import diagram
from hpp.protocol.leases import SKEW_TOLERANCE


def define_graph(parser: Parser) -> None:
    _view_options(parser.runs(_graph, "hpp graph --view evidence --item cart --format mermaid"))
    parser.add_argument(
        "--view", type=str.lower, choices=file_maps.VIEWS, default=file_maps.VIEWS[0]
    )
    parser.set_defaults(events=None)


def define_map(parser: Parser) -> None:
    summary = "Lanes, their liveness, their territories and their collisions"
    lane = _options(parser.command("lane", summary, _lane, "hpp map lane --format mermaid"))
    lane.add_argument("file", nargs="?", metavar="FILE", help="lanes, in place of the log's")
    for flag in ("--suspect-after", "--dead-after"):
        lane.add_argument(flag, type=quantities.seconds, metavar="SECONDS")

    summary = "Whether each signal is healthy, stale, skew or unknown. Probes nothing"
    monitor = _options(parser.command("monitor", summary, _monitor, "hpp map monitor"))
    monitor.add_argument("file", nargs="?", metavar="FILE", help="monitors, in place of the log's")
    monitor.add_argument(
        "--skew-tolerance", type=quantities.seconds, default=SKEW_TOLERANCE, metavar="SECONDS"
    )

    summary = "Who made, checked and approved what"
    agent = _view_options(parser.command("agent", summary, _graph, "hpp map agent"))
    agent.add_argument("--events", metavar="FILE", help="draw a House Party Protocol log")
    agent.set_defaults(view="agent")

    example = "hpp map context --item cart --budget 4000"
    context = parser.command("context", "Which blocks fit into a budget", _context, example)
    quantities.context_options(_options(context))


def _options(parser: Parser) -> Parser:
    parser.add_argument("--format", type=str.lower, choices=("json", "mermaid"), default="json")
    parser.add_argument("--now", type=moment, metavar="TIME", help="judge liveness as of this time")
    return parser


def _view_options(parser: Parser) -> Parser:
    parser.add_argument("--item", metavar="ID", help="draw only this item")
    parser.add_argument("--manifest", metavar="FILE", help="draw a House Party Protocol manifest")
    return _options(parser)


def _graph(given: Arguments) -> Reply:
    if given.manifest is None and given.events is None:
        return _of_the_log("graph", given, view=given.view, item=given.item, now=given.now)
    if given.item is not None:
        given.parser.error("--item picks from the log, and cannot go with a file")
    found = file_maps.graph_of_files(given.view, manifest=given.manifest, events=given.events)
    return _drawn(found, given)


def _lane(given: Arguments) -> Reply:
    clock = {name: getattr(given, name) for name in ("now", "suspect_after", "dead_after")}
    if given.file is not None:
        return _drawn(file_maps.map_lanes_of_file(given.file, **clock), given)
    return _of_the_log("map_lanes", given, **clock)


def _monitor(given: Arguments) -> Reply:
    clock = {"now": given.now, "skew_tolerance": given.skew_tolerance}
    if given.file is not None:
        return _drawn(file_maps.map_monitors_of_file(given.file, **clock), given)
    return _of_the_log("map_monitors", given, **clock)


def _context(given: Arguments) -> Reply:
    from hpp.cli import instruments

    return _drawn(file_maps.map_context(instruments.compiled(given)), given)


def _of_the_log(use_case: str, given: Arguments, **options: object) -> Reply:
    # Loading these takes longer than drawing a file does.
    from hpp.app import maps

    with opened() as project:
        return _drawn(getattr(maps, use_case)(project, **options), given)


def _drawn(graph: diagram.Graph, given: Arguments) -> Reply:
    if given.format == "mermaid":
        return Reply(graph, lambda: diagram.mermaid(graph))
    return _InPieces(graph)


class _InPieces(Reply):
    """A long log's drawing is tens of megabytes of text, which need never be whole in memory."""

    data: diagram.Graph

    def say(self, as_json: bool, argv: list[str]) -> None:
        if as_json and not screen()[0]:
            super().say(as_json, argv)
        else:
            sys.stdout.writelines(diagram.indented(self.data))
            print(flush=True)
