"""argparse, made to refuse like everything else in hpp."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NoReturn

from hpp import text
from hpp.cli.replies import Reply
from hpp.errors import refuse

if TYPE_CHECKING:
    from hpp.app.project import Project

Arguments = argparse.Namespace


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # argparse makes one of these for every argument, and would import shutil for the width.
        super().__init__(prog, max_help_position=28, width=80)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False, formatter_class=_Formatter)
        self.children: dict[str, Parser] = {}
        self.example = ""
        self._choices: Any = None

    def runs(self, run: Callable[[Arguments], Reply], example: str) -> "Parser":
        self.example, self.epilog = example, f"example:\n  {example}"
        self.add_argument("--json", action="store_true", help="print JSON")
        self.set_defaults(run=run, parser=self)
        return self

    def command(
        self, name: str, summary: str, run: Callable[[Arguments], Reply], example: str
    ) -> "Parser":
        if not self._choices:
            self._choices = self.add_subparsers(metavar="COMMAND", required=True, prog=self.prog)
            self.epilog = f"example:\n  {example}"
        child: Parser = self._choices.add_parser(name, help=summary, description=summary)
        self.children[name] = child
        return child.runs(run, example)

    def item(self) -> "Parser":
        self.add_argument(
            "item", nargs="?", metavar="ID", help="may be left out where it is obvious"
        )
        return self

    def lane(self, *, model: bool = False) -> "Parser":
        self.add_argument("--lane", default="", metavar="NAME", help="your lane (or set HPP_LANE)")
        if model:
            self.add_argument("--model", help="your model's id (or set HPP_MODEL)")
        return self

    def signing(self) -> "Parser":
        self.add_argument("--key", metavar="FILE", help="your private key, if hpp cannot find it")
        return self.flag("--yes", "do not ask before signing")

    def flag(self, name: str, help: str) -> "Parser":
        self.add_argument(name, action="store_true", help=help)
        return self

    def parse_args(self, args: Sequence[str]) -> Arguments:  # type: ignore[override]
        if self.children and not self.get_default("run") and set(args) <= {"--json"}:
            self.error(f"name a command: {', '.join(self.children)}")
        if self.children and args and args[0] not in self.children and args[0][:1] != "-":
            hint = text.suggestion(args[0], tuple(self.children))
            self.error(f"there is no command {args[0]!r}{hint}")
        arguments, extra = self.parse_known_args(args)
        if extra:
            parser: Parser = arguments.parser
            word = extra[0].partition("=")[0]
            flags = tuple(parser._option_string_actions) if word.startswith("-") else ()
            parser.error(f"unexpected argument {word!r}{text.suggestion(word, flags)}")
        return arguments

    def error(self, message: str) -> NoReturn:
        raise refuse("usage", f"{self.prog.removeprefix('hpp ')}: {message}", f"{self.prog} --help")


def pair(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not (name.strip() and equals and value.strip()):
        raise argparse.ArgumentTypeError(f"{word!r} is not of the form NAME=VALUE")
    return name.strip(), value


def positive(word: str) -> int:
    if not word.isdecimal() or not 0 < int(word) < 10**9:
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number above 0")
    return int(word)


def moment(word: str) -> float:
    from hpp.formats import times

    try:
        return times.seconds(word)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def opened() -> "Project":
    """For a module with commands that take only files, and need not wait for the log's code."""
    from hpp.app.project import Project

    return Project()


def project_if(needed: bool) -> AbstractContextManager["Project | None"]:
    return opened() if needed else nullcontext()
