"""Code given to Python, Node, Perl, Ruby, PHP or awk on the command line or on their input."""

from __future__ import annotations

from hpp.policy import programs
from hpp.policy.tables import names, table
from hpp.policy.unknown import FETCHED, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call


def interpreter(call: Call) -> str:
    options = call.options
    if "commands" in call.entry and not options.has(*names(call.entry, "code")):
        return programs.subcommand(call)
    for module in options.values("m") if call.entry["language"] == "python" else []:
        end = next(at for at, word in enumerate(call.arguments, 1) if word.endswith(module))
        arguments = call.arguments[end:]
        return call.shell.fork().run_argv([module.partition(".")[0], *arguments], call.stdin)
    code = "\n".join(options.values(*names(call.entry, "code"))) or _program(call)
    if code.lstrip().startswith(FETCHED):
        call.report("pipe-to-shell")
    elif code:
        from hpp.policy.code import inspect

        call.suspect(code)
        inspect(call, code)
    return call.output()


def _program(call: Call) -> str:
    first = call.operands[0] if call.operands else "-"
    if call.entry.get("inline"):
        return "" if call.options.has("file") else first
    if first in table("words")["stdin"]:
        return call.stdin
    if first.endswith(("/hpp", "hpp/__main__.py")) or first == "hpp":
        call.shell.fork().run_argv(["hpp", *call.operands[1:]], call.stdin)
    if first.rpartition("/")[2] in names(call.entry, "launchers"):
        call.shell.fork().run_argv(call.operands, call.stdin)
    written = call.shell.read(first) or UNKNOWN
    return "" if written == UNKNOWN else written
