"""One program with its arguments, and what it can do to the world."""

from __future__ import annotations

import os

from hpp.policy import paths
from hpp.policy.options import parse
from hpp.policy.tables import table
from hpp.policy.unknown import LISTED, Unreadable, derived, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.shell import Shell
    from hpp.policy.tables import Entry


class Call:
    def __init__(self, argv: list[str], entry: Entry, shell: Shell, stdin: str) -> None:
        self.argv = argv
        self.arguments = argv[1:]
        self.entry = entry
        self.shell = shell
        self.inquiry = shell.inquiry
        self.stdin = stdin
        leading = 0 if "commands" in entry else entry.get("runs", entry.get("leading"))
        words = list(map(_doubled, self.arguments)) if entry.get("long") else self.arguments
        self.options = parse(words, entry.get("options", ""), leading)
        self.operands = self.options.operands

    def report(self, rule: str) -> None:
        self.inquiry.report(rule, " ".join(self.argv))

    def output(self) -> str:
        """The mark for the output of a program that is not modelled further."""
        files = self.inquiry.files
        read = [self.shell.read(each) or "" for each in self.operands] if files else []
        return derived(self.stdin, *self.arguments, *read)

    def script(self, text: str, arguments: list[str] | None = None, stdin: str = "") -> str:
        """Start a new shell on some text. The arguments begin with `$0`."""
        child = self.shell.fork()
        for name in child.variables.keys() - child.exported:
            del child.variables[name]
        if arguments:
            child.variables["0"] = arguments[0]
            child.set_arguments(arguments[1:])
        return child.run_text(text, stdin)

    def suspect(self, text: str) -> None:
        """Judge text of uncertain use as a script, if it starts like one and parses as one."""
        if "".join(text.split(maxsplit=1)[:1]) in table("words")["telling"]:
            try:
                self.script(text)
            except Unreadable as unreadable:
                if unreadable.args != ("unparsable",):
                    raise

    def touch(self, word: str, access: str) -> None:
        if word:
            self.inquiry.touch(self.shell.path(word), access)

    def delete(self, word: str, recursive: bool) -> None:
        if not word:
            return
        path = self.shell.path(word)
        self.inquiry.touch(path, "remove")
        everything = not path.rpartition("/")[2].strip("*.") and "*" in word
        if (recursive or everything or LISTED in path) and not self._expendable(word, path):
            self.report("recursive-delete" if recursive else "bulk-delete")

    def _expendable(self, word: str, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        # A link as the last step is removed, not followed, unless a slash comes after it.
        through = word.endswith(("/", "/."))
        path = paths.real(path) if through or not folder else f"{paths.real(folder)}/{name}"
        if known(path) and (os.path.isfile(path) or os.path.islink(path)):
            return True
        made = any(f"{path}/".startswith(f"{each}/") for each in self.inquiry.folders)
        return made or self.inquiry.places.disposable(path)


def _doubled(word: str) -> str:
    """For programs whose long options have one dash."""
    name, equals, value = word.partition("=")
    is_long = name.startswith("-") and name[1:2].isalpha() and len(name) > 2
    return f"-{name.lower()}{equals}{value}" if is_long else word
