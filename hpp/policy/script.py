"""Lexed shell text: its words, and an outline in which each word is `w` and its index."""

from __future__ import annotations

# What each reserved word leads the lexer to expect next.
RESERVED = {
    **dict.fromkeys(("if", "then", "elif", "else", "while", "until", "do", "{"), "command"),
    **dict.fromkeys(("fi", "done", "esac", "}"), "closed"),
    **dict.fromkeys(("for", "select"), "variable"),
    "case": "subject",
    "function": "name",
}
_AFTER_WORD = {"variable": "values", "subject": "cases", "name": "command", "pattern": "pattern"}


class Part:
    """A piece of a word: text, escapes, parameter, command, input, output, opaque, array or gap."""

    __slots__ = ("inner", "kind", "quoted", "script", "text")

    def __init__(self, kind: str, text: str = "", quoted: bool = False) -> None:
        self.kind = kind
        self.text = text
        self.quoted = quoted
        self.inner: list[Part] = []
        self.script: Script | None = None


class Word:
    """A word, or with an operator, a redirection and its target."""

    __slots__ = ("descriptor", "operator", "parts")

    def __init__(self, parts: list[Part], operator: str = "", descriptor: str = "") -> None:
        self.parts = parts
        self.operator = operator
        self.descriptor = descriptor

    @property
    def bare(self) -> str:
        """The unquoted text that the word starts with."""
        first = self.parts[0] if self.parts else None
        return first.text if first and first.kind == "text" and not first.quoted else ""


class Script:
    def __init__(self) -> None:
        self.outline = ""
        self.words: list[Word] = []
        # The redirections of compound commands, by where the command ends in the outline.
        self.redirects: dict[int, list[Word]] = {}
        self.expects = "command"
        self.parentheses = 0

    def emit(self, token: str, expects: str) -> None:
        self.outline += f" {token}"
        self.expects = expects

    def add(self, word: Word) -> None:
        if word.operator and self.expects == "closed":
            self.redirects.setdefault(len(self.outline), []).append(word)
        else:
            self.emit(f"w{len(self.words)}", _AFTER_WORD.get(self.expects, "argument"))
            self.words.append(word)

    def add_operator(self, operator: str) -> None:
        if self.expects in ("pattern", "cases", "values") and operator in "\n(|":
            if operator == "|":
                self.emit("|", "pattern")
        elif operator == ")" and self.expects == "pattern":
            self.emit(")", "command")
        elif operator in "()":
            self.parentheses += 1 if operator == "(" else -1
            opens = operator == "(" or self.outline.endswith("(")
            self.emit(operator, "command" if opens else "closed")
        elif operator in (";;", ";&", ";;&"):
            self.emit(";;", "pattern")
        else:
            self.emit(operator, "command")

    def begin_list(self) -> None:
        """The `in` of a `case` or a `for`."""
        if self.expects == "cases":
            self.emit("in", "pattern")
        else:
            self.emit("in", "argument")
            self.add(Word([]))  # The grammar refuses an empty list, which bash allows.

    def add_reserved(self, name: str) -> bool:
        """Take a word as a reserved one, if that is what it is here."""
        if self.expects in ("values", "cases") and name == "in":
            self.begin_list()
        elif self.expects == "values" and name == "do":
            self.emit("; do", "command")
        elif self.expects == "pattern" and name == "esac":
            self.emit("esac", "closed")
        elif self.expects in ("command", "closed") and name in RESERVED:
            closes = self.expects == "closed" and name not in ("{", "esac")
            self.emit(f"; {name}" if closes else name, RESERVED[name])
        else:
            return self.expects == "command" and name in ("!", "coproc")
        return True
