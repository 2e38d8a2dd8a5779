"""Splits shell text into words and an outline.

tree-sitter-bash parses the outline and not the text, because it misreads words in ways that hide
commands: a line that starts with a backslash joins the line before, backticks in a heredoc count
as prose, and `cat <<EOF; ls` or `grep a$|wc` is an error.
"""

from __future__ import annotations

from hpp.policy.script import RESERVED, Part, Script, Word
from hpp.policy.unknown import Unreadable

_DEEPEST = 24
_MOST_PARTS = 20_000
_BREAKS = frozenset(" \t\n;&|()<>")
_SPECIAL = frozenset("\\'\"$`")
_WORD_STOPS = _BREAKS | _SPECIAL
_OPERATORS = (";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")", "\n")
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", "<>", "<&", ">>", ">|", ">&", "&>", "<", ">")
_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")


class Lexer:
    def __init__(self, text: str, outer: Lexer | None = None) -> None:
        self.text = text
        self.at = 0
        self.depth: int = outer.depth + 1 if outer else 0
        self.root: Lexer = outer.root if outer else self
        self.count = 0
        self.heredocs: list[Word] = []

    def _peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def _take(self, *choices: str) -> str:
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return choice
        return ""

    def _run(self, characters: frozenset[str], inside: bool) -> str:
        start = at = self.at
        text, end = self.text, len(self.text)
        while at < end and (text[at] in characters) == inside:
            at += 1
        self.at = at
        return text[start:at]

    def _count(self) -> None:
        self.root.count += 1
        if self.root.count > _MOST_PARTS or self.depth > _DEEPEST:
            raise Unreadable("too-complex")

    def _skip_blanks(self) -> None:
        while self._run(frozenset(" \t"), inside=True) or self._take("\\\n"):
            pass
        if self._peek() == "#":
            self._run(frozenset("\n"), inside=False)

    def script(self, nested: bool = False) -> Script:
        """Read to the end of the text, or if nested, past the closing parenthesis."""
        script = Script()
        while True:
            self._skip_blanks()
            self._count()
            if not self._peek():
                if nested:
                    raise Unreadable("unparsable")
                return script
            closable = nested and not script.parentheses and script.expects != "pattern"
            if closable and self._take(")"):
                return script
            self._token(script, nested)
            if script.parentheses > _DEEPEST:
                raise Unreadable("too-complex")

    def _token(self, script: Script, nested: bool) -> None:
        if script.expects in ("command", "variable") and (sum_ := self._arithmetic("((")):
            self._add_arithmetic(script, Word([Part("text", "let"), sum_]))
        elif script.expects == "command" and self._take("!("):
            script.add_operator("(")
        elif redirect := self._redirect():
            script.add(redirect)
        elif operator := self._take(*_OPERATORS):
            script.add_operator(operator)
            if operator == "\n":
                self._read_heredocs(nested)
        else:
            word = Word(self._word())
            name = word.bare if len(word.parts) == 1 else ""
            if script.expects == "command" and name == "time" and self._before_compound():
                return
            if not script.add_reserved(name):
                starts = script.expects == "command"
                script.add(word)
                if starts and name == "[[":
                    script.add(Word(self._words_until("]]")))

    def _add_arithmetic(self, script: Script, word: Word) -> None:
        """`((...))` becomes a command, or the one value of a `for` loop."""
        if script.expects == "command":
            script.add(word)
            return
        script.add(Word([]))
        script.begin_list()
        script.add(word)
        script.expects = "values"

    def _before_compound(self) -> bool:
        ahead = self.text[self.at : self.at + 20].split()
        return bool(ahead) and (ahead[0] in RESERVED or ahead[0].startswith("("))

    def _redirect(self) -> Word | None:
        start = self.at
        descriptor = self._run(frozenset("0123456789"), inside=True)
        operator = "" if self._take("<(", ">(") else self._take(*_REDIRECTS)
        if not operator:
            self.at = start
            return None
        self._skip_blanks()
        word = Word(self._word(), operator, descriptor)
        if not word.parts:
            raise Unreadable("unparsable")
        if operator in ("<<", "<<-"):
            self.heredocs.append(word)
        return word

    def _read_heredocs(self, nested: bool) -> None:
        pending, self.heredocs = self.heredocs, []
        for word in pending:
            delimiter = "".join(part.text for part in word.parts)
            lines = []
            while self.at < len(self.text):
                end = self.text.find("\n", self.at) + 1 or len(self.text)
                line = self.text[self.at : end]
                line = line.lstrip("\t") if word.operator == "<<-" else line
                if nested and line.startswith(f"{delimiter})"):
                    self.at = end - len(line) + len(delimiter)
                    break
                self.at = end
                if line.removesuffix("\n") == delimiter:
                    break
                lines.append(line)
            body = "".join(lines)
            literal = any(part.quoted for part in word.parts)
            word.parts = [Part("text", body, True)] if literal else Lexer(body, self)._quoted("")

    def _words_until(self, closer: str) -> list[Part]:
        """The words of an array or a `[[` test, as one run of parts."""
        parts: list[Part] = []
        while True:
            self._skip_blanks()
            self._count()
            if self._take(closer):
                return parts
            if not self._peek():
                raise Unreadable("unparsable")
            if word := self._word():
                parts += [*word, Part("gap")]
            else:
                self.at += 1

    def _word(self) -> list[Part]:
        parts: list[Part] = []
        while True:
            self._count()
            if text := self._run(_WORD_STOPS, inside=False):
                if parts and parts[-1].kind == "text" and not parts[-1].quoted:
                    text = parts.pop().text + text
                parts.append(Part("text", text))
            if opener := self._take("<(", ">("):
                parts.append(self._substitution("input" if opener == "<(" else "output", False))
            elif self._peek() == "(" and text.endswith(tuple("=?*+@!")):
                self.at += 1
                parts += self._group(parts.pop())
            elif self._peek() in _SPECIAL:
                parts += self._special()
            else:
                return parts

    def _group(self, before: Part) -> list[Part]:
        """Read an array after `name=`, or an extended glob, which counts as `*`."""
        self.depth += 1
        array = Part("array")
        array.inner = self._words_until(")")
        self.depth -= 1
        if before.text.endswith("="):
            return [before, array]
        array.kind = "opaque"
        return [Part("text", before.text[:-1] + "*"), array]

    def _special(self) -> list[Part]:
        if self._take("\\\n"):
            return []
        if self._take("\\"):
            return [Part("text", self._take(self._peek()), True)]
        if self._take("$'"):
            return [Part("escapes", self._raw_until("'"), True)]
        if self._take('"', '$"'):
            return self._quoted('"')
        if self._take("'"):
            text = self._run(frozenset("'"), inside=False)
            if not self._take("'"):
                raise Unreadable("unparsable")
            return [Part("text", text, True)]
        return [self._expansion(False)]

    def _raw_until(self, closer: str) -> str:
        start = self.at
        while True:
            self._run(frozenset(("\\", closer)), inside=False)
            if self._take(closer):
                return self.text[start : self.at - 1]
            if not self._peek():
                raise Unreadable("unparsable")
            self.at += 2

    def _quoted(self, closer: str) -> list[Part]:
        """Read the inside of double quotes, or with no closer, of a heredoc."""
        parts, stops = [], frozenset("\\$`" + closer)
        while True:
            self._count()
            parts.append(Part("text", self._run(stops, inside=False), True))
            if not self._peek():
                if closer:
                    raise Unreadable("unparsable")
                return parts
            if closer and self._take(closer):
                return parts
            if not self._take("\\"):
                parts.append(self._expansion(True))
            elif not self._take("\n"):
                parts.append(Part("text", self._take(*stops) or "\\", True))

    def _expansion(self, quoted: bool) -> Part:
        if self._take("`"):
            source = self._raw_until("`")
            for escaped in '`$"\\' if quoted else "`$\\":
                source = source.replace(f"\\{escaped}", escaped)
            part = Part("command", quoted=quoted)
            part.script = Lexer(source, self).script()
            return part
        if arithmetic := self._arithmetic("$(("):
            return arithmetic
        if self._take("$("):
            return self._substitution("command", quoted)
        if self._take("${ ", "${|", "${\n"):
            raise Unreadable("unparsable")
        braced = self._take("${", "$") == "${"
        name = self._take(*"@*#?$!-", *("" if braced else "0123456789"))
        part = Part("parameter", name or self._run(_NAME, inside=True), quoted)
        if braced:
            part.inner = self._enclosed("{", "}", quoted)
        return part if braced or part.text else Part("text", "$", True)

    def _substitution(self, kind: str, quoted: bool) -> Part:
        part = Part(kind, quoted=quoted)
        outer, self.heredocs = self.heredocs, []
        self.depth += 1
        part.script = self.script(nested=True)
        self.depth -= 1
        self.heredocs = outer + self.heredocs
        return part

    def _arithmetic(self, opener: str) -> Part | None:
        start = self.at
        if not self._take(opener):
            return None
        part = Part("opaque")
        part.inner = self._enclosed("(", ")", True)
        if self._take(")"):
            return part
        self.at = start  # It was a subshell that starts with a subshell.
        return None

    def _enclosed(self, opener: str, closer: str, quoted: bool) -> list[Part]:
        parts: list[Part] = []
        level, stops = 1, frozenset('\\"$`' + opener + closer + ("" if quoted else "'"))
        self.depth += 1
        while level:
            self._count()
            parts.append(Part("text", self._run(stops, inside=False), quoted))
            if bracket := self._take(opener, closer):
                level += 1 if bracket == opener else -1
                parts.append(Part("text", bracket, True))
            elif self._peek():
                parts += self._special()
            else:
                raise Unreadable("unparsable")
        self.depth -= 1
        return parts[:-1]
