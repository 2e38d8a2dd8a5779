"""Write docs/commands.md from the parsers. Run `python -m tools.reference`."""

from argparse import SUPPRESS, Action
from collections.abc import Iterator
from pathlib import Path

from hpp.cli.commands import COMMANDS
from hpp.cli.dispatch import parser_for
from hpp.cli.parsing import Parser

PAGE = Path(__file__).parents[1] / "docs/commands.md"
_HEAD = """\
# Commands

Made from the parsers by `./run python -m tools.reference`. Every command takes `--json` and
`--help`, and works from any subfolder or worktree. `hpp --version` prints the version, and
`hpp --self-test` is `hpp benchmark --quick`. An argument in brackets may be left out.
"""


def leaves() -> Iterator[Parser]:
    """The parser of everything that can be run."""
    pending = [parser_for(name) for name in reversed(COMMANDS)]
    while pending:
        parser = pending.pop()
        if parser.get_default("run"):
            yield parser
        pending += reversed(parser.children.values())


def page() -> str:
    return "\n".join([_HEAD, *map(_section, leaves())])


def _section(parser: Parser) -> str:
    shown = [
        action
        for action in parser._actions
        if action.dest not in ("help", "json", SUPPRESS) and action.help != SUPPRESS
    ]
    rows = [f"| `{_spelling(action)}` | {_meaning(action)} |" for action in shown]
    table = ["| Argument | Meaning |", "|---|---|", *rows, ""] if rows else []
    summary = f"{parser.description}. For example: `{parser.example}`"
    return "\n".join([f"## {parser.prog}", "", summary, "", *table])


def _spelling(action: Action) -> str:
    value = str(action.metavar or action.dest.upper())
    value += "..." if action.nargs in ("*", "+") else ""
    if action.option_strings:
        value = action.option_strings[-1] + ("" if action.nargs == 0 else f" {value}")
    needed = action.required and action.nargs not in ("?", "*")
    return (value if needed else f"[{value}]").replace("|", r"\|")


def _meaning(action: Action) -> str:
    choices = ", ".join(f"`{each}`" for each in action.choices or ())
    said = (action.help or "") % vars(action)
    return ": ".join(filter(None, [said, choices])).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(page())
