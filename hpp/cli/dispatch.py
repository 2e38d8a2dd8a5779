"""From the arguments to one command, and from its reply or refusal to output and an exit code."""

import importlib
import os
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from hpp import __version__, activity, text
from hpp.cli.commands import COMMANDS
from hpp.cli.parsing import Parser
from hpp.cli.replies import Reply, say_refusal
from hpp.errors import Refusal, internal, refuse
from hpp.protocol.manifest import EXIT_CODES

if TYPE_CHECKING:
    from hpp.app.witness import Witness

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def dispatch(argv: list[str], witness: "Witness | None" = None) -> int:
    as_json = "--json" in argv or argv[:1] == ["resume"]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with activity.watched_by(_when_slow if sys.stderr and sys.stderr.isatty() else None):
            return _guarded(argv, as_json, witness)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        print("hpp: interrupted. `hpp resume` says how to go on", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        say_refusal(internal(error), as_json)
        return EXIT_CODES["internal"]


def _when_slow(what: str, so_far: activity.SoFar) -> AbstractContextManager[None]:
    from hpp.cli.live import when_slow

    return when_slow(what, so_far)


def parser_for(name: str) -> Parser:
    module, summary, _ = COMMANDS[name]
    parser = Parser(prog=f"hpp {name}", description=summary)
    getattr(importlib.import_module(f"hpp.cli.{module}"), f"define_{name}")(parser)
    return parser


def _guarded(argv: list[str], as_json: bool, witness: "Witness | None", again: bool = True) -> int:
    try:
        reply = _run(argv, witness)
    except Refusal as refusal:
        if again and refusal.codes == ["index-damaged"]:
            return _guarded(argv, as_json, None, again=False)
        say_refusal(refusal, as_json)
        return EXIT_CODES["refused"]
    reply.say(as_json, argv)
    return reply.code


def _run(argv: list[str], witness: "Witness | None" = None) -> Reply:
    words = [*argv[1:], "--json"] if argv[:1] == ["--json"] and argv[1:] else argv
    name = words[0] if words else "--help"
    if name in ("-V", "--version"):
        return Reply({"version": __version__}, f"hpp {__version__}")
    if name == "--self-test":
        return _run(["benchmark", "--quick", *words[1:]])
    if name in ("help", "-h", "--help", "--json"):
        if words[1:] and words[1] in COMMANDS:
            return _run([*words[1:], "--help"])
        return Reply({each: row[1] for each, row in COMMANDS.items()}, _overview())
    if name not in COMMANDS:
        hint = text.suggestion(name, tuple(COMMANDS))
        raise refuse("usage", f"there is no command {name!r}{hint}", "hpp --help")
    arguments = parser_for(name).parse_args(words[1:])
    arguments.witness = witness
    reply: Reply = arguments.run(arguments)
    return reply


def _overview() -> str:
    lines = ["usage: hpp COMMAND [--json] [--help]", ""]
    lines += [f"  {name:<10} {summary}" for name, (_, summary, daily) in COMMANDS.items() if daily]
    rest = ", ".join(name for name, (_, _, daily) in COMMANDS.items() if not daily)
    import textwrap

    return "\n".join([*lines, "", *textwrap.wrap(f"Also: {rest}", 78, subsequent_indent="      ")])
