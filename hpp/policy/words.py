"""The values of shell words, as far as they can be known without running anything."""

from __future__ import annotations

from hpp.policy.script import Part
from hpp.policy.unknown import UNKNOWN, Unreadable, derived, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.script import Word
    from hpp.policy.shell import Shell

# Divides the elements of an array or of "$@", which stay apart even inside quotes.
ELEMENT = "\3"
# Divides the fields of an unquoted expansion, of which the empty ones vanish.
_FIELD = "\5"
_SPLIT = str.maketrans(dict.fromkeys(" \t\n" + ELEMENT, _FIELD))
_HIDE, _REVEAL = str.maketrans("{,}", "\6\16\17"), str.maketrans("\6\16\17", "{,}")
_MOST_ALTERNATIVES = 1024
_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))


def fields(word: Word, shell: Shell) -> list[str]:
    """The arguments that a word becomes. Globs are left as they are."""
    braces = any(
        part.kind == "text" and not part.quoted and "{" in part.text for part in word.parts
    )
    pieces = []
    for part in _with_home(word.parts, shell):
        piece = _piece(part, shell)
        if part.kind != "text" and not part.quoted:
            piece = piece.translate(_SPLIT)
        literal = part.kind == "text" and not part.quoted
        pieces.append(piece.translate(_HIDE) if braces and not literal else piece)
    text = "".join(pieces)
    if not text:
        spreads = any(part.kind == "parameter" and part.text == "@" for part in word.parts)
        return [""] if any(part.quoted for part in word.parts) and not spreads else []
    texts = [each.translate(_REVEAL) for each in _alternatives(text, shell)] if braces else [text]
    found = [one for each in texts for one in each.replace(ELEMENT, _FIELD).split(_FIELD) if one]
    shell.inquiry.spend(len(found) // 4)
    return found


def value(parts: list[Part], shell: Shell) -> str:
    """A word where the shell does not split it: an assignment, a heredoc, a redirection."""
    return "".join(_piece(part, shell) for part in _with_home(parts, shell))


def _with_home(parts: list[Part], shell: Shell) -> list[Part]:
    if not parts or parts[0].kind != "text" or parts[0].quoted or "~" not in parts[0].text:
        return parts
    before, _, after = parts[0].text.partition("~")
    if before and not (before.endswith("=") and before[:-1].isidentifier()):
        return parts
    user, slash, rest = after.partition("/")
    home = shell.variable("HOME")
    folder = {"": home, "+": shell.cwd, home.rpartition("/")[2]: home}.get(user, UNKNOWN)
    return [Part("text", before + folder, True), Part("text", slash + rest), *parts[1:]]


def _piece(part: Part, shell: Shell) -> str:
    if part.kind == "text":
        text = part.text
    elif part.script:
        text = shell.substitute(part.kind, part.script)
    elif part.kind == "escapes":
        text = unescaped(part.text)
    elif part.kind == "parameter":
        text = _parameter(part, shell)
    elif part.kind == "gap":
        text = ELEMENT
    else:
        inner = value(part.inner, shell)
        text = inner.removesuffix(ELEMENT) if part.kind == "array" else UNKNOWN
    shell.inquiry.spend(0, len(text))
    return text


def _parameter(part: Part, shell: Shell) -> str:
    current = shell.variable(part.text)
    rest = value(part.inner, shell)
    if rest in ("", "[@]", "[*]") or rest.startswith(("?", ":?")):
        return current
    if rest.removeprefix(":").startswith(("-", "=")):
        is_set = part.text in shell.variables or known(current)
        return current if is_set and current else rest.removeprefix(":")[1:]
    if rest[0] == "%" and known(current) and not {"*", "?", "["} & set(rest):
        return current.removesuffix(rest.lstrip("%"))
    return derived(current)


def _alternatives(text: str, shell: Shell) -> list[str]:
    """Brace expansion, innermost braces first."""
    done: list[str] = []
    pending = [text]
    while pending:
        word = pending.pop()
        shell.inquiry.spend(1, len(word) * 10)
        head, closer, tail = word.partition("}")
        before, opener, inside = head.rpartition("{")
        if not closer:
            done.append(word)
        elif opener and (choices := _choices(inside)):
            pending += [before + choice + tail for choice in reversed(choices)]
        else:
            pending.append(before + (opener + inside + closer).translate(_HIDE) + tail)
        if len(done) + len(pending) > _MOST_ALTERNATIVES:
            raise Unreadable("too-complex")
    return list(dict.fromkeys(done))


def _choices(inside: str) -> list[str]:
    if "," in inside:
        return inside.split(",")
    ends = inside.split("..")[:2]
    if len(ends) == 2 and all(end.lstrip("-").isdigit() for end in ends):
        return ends  # No rule tells one number from another.
    if len(ends) == 2 and all(len(end) == 1 and end.isascii() for end in ends):
        low, high = sorted(map(ord, ends))
        return [chr(code) for code in range(low, high + 1)]
    return []


def unescaped(text: str) -> str:
    """The backslash escapes of `$'...'`, `printf` and `echo -e`."""
    if "\\" not in text:
        return text
    import re

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8) % 256) if int(code, 8) else "\n"
        if len(code) > 1:
            return chr(min(int(code[1:], 16), 0x10FFFF))
        return _LETTERS.get(code, match[0])

    escape = r"(?a)\\([0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|.)"
    return re.sub(escape, character, text)
