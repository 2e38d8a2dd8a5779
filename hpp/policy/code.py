"""Searches an interpreter's code for calls that delete trees, start commands or open files.

The code is not parsed. Its strings and comments are set aside, so that prose is left alone, and a
call's arguments are known only where they are literals, or names once assigned a literal.
"""

from __future__ import annotations

import re

from hpp.policy.tables import table
from hpp.policy.unknown import FETCHED, UNKNOWN
from hpp.policy.words import unescaped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hpp.policy.call import Call

_STRINGS = r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`[^`]*`?'''
_SLOT = "\6"
_LONGEST_CALL = 2000
_MOST_ALIASES = 20


class _Code:
    """Code in which each string is a numbered slot."""

    def __init__(self, call: Call, source: str) -> None:
        self.call = call
        self.language = table("code")["languages"][call.entry["language"]]
        self.strings: list[str] = []
        pattern = f"(?s){self.language['comment']}[^\\n]*|{_STRINGS}"
        if self.language.get("backticks"):
            source = re.sub(r"(?:%|\bq)x[({\[/]([^(){}\[\]`]*)[)}\]/]", r"`\1`", source)
        self.text = re.sub(pattern, self._set_aside, source.replace(_SLOT, ""))
        for name, alias in re.findall(r"\bimport (\w+) as (\w+)", self.text)[:_MOST_ALIASES]:
            self.text = re.sub(rf"(?<![\w.]){alias}(?=[(.])", name, self.text)

    def _set_aside(self, match: re.Match[str]) -> str:
        token = match[0]
        if token[0] not in "'\"`":
            return ""
        width = 3 if token[:3] in ('"""', "'''") else 1
        self.strings.append(unescaped(token[width:-width]))
        slot = f"{_SLOT}{len(self.strings) - 1}"
        return f"system({slot})" if token[0] == "`" and self.language.get("backticks") else slot

    def calls(self, kind: str) -> Iterator[list[str]]:
        """The arguments of each call of a kind, with the elements of lists among them."""
        pattern = self.language.get(kind)
        if not pattern or not any(hint in self.text for hint in self.language["hints"].split()):
            return
        for match in re.finditer(rf"(?<![\w$])(?:{pattern})(?:\s*\(|\s+(?=[{_SLOT}$]))", self.text):
            self.call.inquiry.spend(10)
            yield _arguments(self.text[match.end() : match.end() + _LONGEST_CALL])

    def value(self, expression: str, follow: bool = True) -> str:
        if any(word in expression for word in table("code")["temporary"]):
            return f"{self.call.inquiry.setting.temp}/tmp.code"
        if follow and re.fullmatch(r"\$?\w+", expression):
            self.call.inquiry.spend(1, len(self.text))
            found = re.findall(rf"(?<![\w.]){re.escape(expression)}\s*=(?!=)([^;\n]*)", self.text)
            return self.value(found[0].strip(), follow=False) if len(found) == 1 else UNKNOWN
        literal = re.fullmatch(
            rf"(?:[\w.]+\()*([rbf]?){_SLOT}(\d{{1,7}})(\)*)(.*)", expression, re.S
        )
        if not literal or int(literal[2]) >= len(self.strings):
            return UNKNOWN
        text = self.strings[int(literal[2])]
        if literal[1] == "f" or "${" in text:
            text = re.sub(r"\$?\{[^{}]*\}", UNKNOWN, text)
        if text.startswith("~/"):
            text = self.call.inquiry.setting.home + text[1:]
        plain = not literal[4] or literal[4].startswith((".split(", ".expanduser("))
        return text if plain else text + UNKNOWN


def _arguments(text: str) -> list[str]:
    arguments, level, start = [], 0, 0
    for at, character in enumerate(f"{text};"):
        ends = character == ";" or (character == ")" and not level)
        if ends or (character == "," and not level):
            arguments.append(text[start:at].strip("[] \t\n"))
            start = at + 1
        if ends:
            break
        level += (character in "({") - (character in ")}")
    return arguments


def inspect(call: Call, source: str) -> None:
    code = _Code(call, source)
    fetches = FETCHED in call.stdin or re.search(table("code")["downloads"], code.text)
    if fetches and re.search(r"(?<![\w.])(?:exec|eval)\b", code.text):
        call.report("pipe-to-shell")
    if "hpp" in code.text and re.search(table("code")["approves"], code.text):
        call.report("approve")
    for arguments in code.calls("deletes"):
        call.delete(code.value(arguments[0]), recursive=True)
    for arguments in code.calls("removes"):
        call.delete(code.value(arguments[0]), any("recursive" in each for each in arguments[1:]))
    for arguments in code.calls("starts"):
        _start(call, [code.value(each) for each in arguments if not re.match(r"\w+=|\{|$", each)])
    for arguments in code.calls("replaces"):
        _start(call, [code.value(each) for each in arguments[1:]])
    for arguments in code.calls("opens"):
        mode = "".join(code.value(each.removeprefix("mode=")) for each in arguments[1:2])
        call.touch(code.value(arguments[0]), "read" if set(mode).isdisjoint("wax+") else "write")
    for arguments in code.calls("writes"):
        call.touch(code.value(arguments[0]), "write")
    for arguments in code.calls("names"):
        changes = re.search(r"\.(?:write_\w+|unlink|rename|touch)\(", code.text)
        call.touch(code.value(arguments[0]), "write" if changes else "read")
    _reach_out(call, code)
    if call.entry["language"] == "awk":
        for piped in re.findall(rf"\|&?\s*({_SLOT}\d+)|({_SLOT}\d+)\s*\|&?\s*getline", code.text):
            call.script(code.value("".join(piped)), stdin=UNKNOWN)


def _reach_out(call: Call, code: _Code) -> None:
    """HTTP writes and statements are judged as if curl or a database client were given them."""
    for arguments in code.calls("sends"):
        call.shell.fork().run_argv(["curl", "-X", "POST", code.value(arguments[0])], "")
    databases = [code.value(each[0]) for each in code.calls("connects")]
    for arguments in code.calls("queries") if databases else ():
        call.shell.fork().run_argv(["sqlite3", databases[0], code.value(arguments[0])], "")


def _start(call: Call, words: list[str]) -> None:
    if call.entry["language"] == "awk" and words == [UNKNOWN]:
        call.report("hidden-code")
    if not words or words == [UNKNOWN]:
        return
    if len(words) == 1 or " " in words[0]:
        call.script(words[0])
    else:
        call.shell.fork().run_argv(words, "")
